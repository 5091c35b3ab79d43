"""Scoring video files and frames with a bundle, as readings or as a table."""

import itertools
import logging
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

import av
import numpy as np

from kgwatch.data.listing import files_under
from kgwatch.data.problems import refuse, some
from kgwatch.errors import KgwatchError
from kgwatch.inference.alerts import AlertRule, AlertSettings
from kgwatch.inference.bundle import Bundle
from kgwatch.inference.detector import Detector, Reading
from kgwatch.video.container import VIDEO_SUFFIXES, printable
from kgwatch.video.frame import Display, Frame
from kgwatch.video.pictures import FPS_FILE, numbered_pictures
from kgwatch.video.quality import shortcoming
from kgwatch.video.sampler import Sampler

log = logging.getLogger(__name__)


def score_video(
    path: Path | str,
    bundle: Bundle,
    fps: float | None = None,
    aspect: float | None = None,
    settings: AlertSettings | None = None,
) -> Iterator[Reading]:
    """Two readings for each second of a file or a folder of numbered pictures, in flat memory.

    `fps` is the rate of a video that has no timestamps, and `aspect` its width over its height.
    """
    return RecordedCamera(bundle, settings).score_video(Path(path), fps, aspect)


def score_frames(frames: Iterable[tuple[float, np.ndarray]], bundle: Bundle) -> Iterator[Reading]:
    """Score one camera's (seconds, RGB picture) pairs as they come. Times count from the first."""
    encoder = bundle.shared_encoder
    samples = Sampler(encoder.sampling).samples(_as_frames(frames))
    return RecordedCamera(bundle).readings(encoder.embed_timed([sample]) for sample in samples)


class RecordedCamera:
    """A new camera, as `watch` would follow it. Each video goes on from the one before."""

    def __init__(self, bundle: Bundle, settings: AlertSettings | None = None) -> None:
        self.detector = Detector(bundle)
        self.rule = AlertRule(bundle.scale, settings or AlertSettings())
        self.elapsed_s = 0.0
        """Where the next video starts. The times of readings count from the first."""
        self.stated_s: float | None = None
        """The length of the latest video, by its header."""
        self.warnings: list[str] = []
        """What was wrong with the latest video, though it could be scored."""
        self._state = self.detector.camera()

    def score_video(
        self, path: Path, fps: float | None, aspect: float | None
    ) -> Generator[Reading]:
        encoder = self.detector.bundle.shared_encoder
        sampler = Sampler(encoder.sampling)
        with encoder.open(path, fps, aspect) as reader:
            self.stated_s, self.warnings = reader.stated_s, []
            try:
                yield from self.readings(encoder.embed_frames(reader, sampler=sampler))
            finally:
                self.elapsed_s += reader.duration_s
            poor = shortcoming(reader.frames / reader.duration_s, *reader.size, sampler.noise)
            lost = (f"{a:.1f} to {b:.1f} s is damaged, and was not scored" for a, b in reader.gaps)
            self.warnings = [f"{printable(path)}: {text}" for text in (poor, *lost) if text]
            for warning in self.warnings:
                log.warning("%s", warning)

    def readings(self, batches: Iterable[tuple[np.ndarray, np.ndarray]]) -> Iterator[Reading]:
        for times, raw in batches:
            for reading in self.detector.steps(self._state, self.elapsed_s + times, raw):
                self.rule.step(reading.time_s, reading.score, reading.is_active)
                yield replace(reading, alert=self.rule.open)


def _as_frames(frames: Iterable[tuple[float, np.ndarray]]) -> Iterator[Frame]:
    display, first_s, last_s = None, 0.0, -np.inf
    for time_s, pixels in frames:
        if pixels.dtype != np.uint8 or pixels.shape[2:] != (3,) or not pixels.size:
            raise KgwatchError(
                f"a frame must be (height, width, 3) uint8 RGB, not {pixels.shape} {pixels.dtype}"
            )
        if not last_s < time_s < np.inf:
            raise KgwatchError(f"frame times must rise, but {time_s} follows {last_s}")
        frame = av.VideoFrame.from_ndarray(pixels.copy(), format="rgb24")
        first_s, last_s = first_s if display else time_s, time_s
        if display is None or display.stored_size != (frame.width, frame.height):
            display = Display(frame, None)
        yield Frame(round(time_s - first_s, 6), frame, display)


def score_columns(bundle: Bundle) -> list[str]:
    return ["video", "time_s", "score", "mission", "alert", *bundle.missions]


def videos_at(path: Path, problems: list[str]) -> list[Path]:
    """A file itself, or the videos below a folder. A folder of numbered pictures is one.

    A folder inside that cannot be read, such as a disk's lost+found, is added to `problems`.
    """
    if not path.is_dir():
        return [path]
    found: dict[Path, None] = {}
    others = []
    below = files_under(path, partial(noting, problems))
    for folder, files in itertools.groupby(below, key=lambda file: file.parent):
        pictures = set(numbered_pictures(folder))
        for file in files:
            if file in pictures or file.suffix.lower() in VIDEO_SUFFIXES:
                found[folder if file in pictures else file] = None
            elif file.name != FPS_FILE:
                others.append(printable(file))
    if others:
        log.warning(
            "passed over, as not named like video (give one by name to try it): %s", some(others)
        )
    if not found:
        raise KgwatchError(f"the folder {path} holds no video")
    return list(found)


def score_rows(
    paths: Sequence[Path],
    bundle: Bundle,
    fps: float | None = None,
    aspect: float | None = None,
    settings: AlertSettings | None = None,
) -> Iterator[list[str | float]]:
    """Videos that cannot be read are refused together, after the rows of all the others."""
    bundle.shared_encoder.load()  # If that fails, no video is to blame.
    problems: list[str] = []
    for path in paths:
        with noting(problems):
            for video in videos_at(path, problems):
                with noting(problems):
                    for reading in score_video(video, bundle, fps, aspect, settings):
                        yield [
                            printable(video),
                            round(reading.time_s, 3),
                            round(float(reading.score), 6),
                            reading.mission,
                            int(reading.alert),
                            *(round(float(score), 6) for score in reading.mission_scores),
                        ]
    refuse(problems, "the input")


@contextmanager
def noting(problems: list[str]) -> Iterator[None]:
    """Add an expected failure to `problems`, and go on."""
    try:
        yield
    except (KgwatchError, OSError) as error:
        problems.append(printable(error))
