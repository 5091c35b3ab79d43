"""Scoring video files and frames with a bundle, as readings or as a table."""

import itertools
import logging
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import av
import numpy as np

from kgwatch.data.listing import files_under
from kgwatch.data.problems import refuse, some
from kgwatch.errors import KgwatchError
from kgwatch.inference.bundle import Bundle
from kgwatch.inference.detector import Detector, Reading
from kgwatch.video.container import VIDEO_SUFFIXES, printable
from kgwatch.video.decode import VideoReader
from kgwatch.video.frame import Display, Frame
from kgwatch.video.pictures import FPS_FILE, numbered_pictures
from kgwatch.video.quality import shortcoming

log = logging.getLogger(__name__)


def score_video(
    path: Path | str, bundle: Bundle, fps: float | None = None, aspect: float | None = None
) -> Iterator[Reading]:
    """Two readings for each second of a file or a folder of numbered pictures, in flat memory.

    `fps` is the rate of a video that has no timestamps, and `aspect` its width over its height.
    """
    encoder = bundle.shared_encoder
    with VideoReader(Path(path), rate=encoder.sampling.rate, fps=fps, aspect=aspect) as reader:
        yield from _readings(encoder.embed_frames(reader), bundle)
        if problem := shortcoming(reader.frames / reader.duration_s, *reader.size):
            log.warning("%s: %s", path, problem)
        for start, end in reader.gaps:
            log.warning("%s: %.1f to %.1f s is damaged, and was not scored", path, start, end)


def score_frames(frames: Iterable[tuple[float, np.ndarray]], bundle: Bundle) -> Iterator[Reading]:
    """Score one camera's (seconds, RGB picture) pairs as they come. Times count from the first."""
    return _readings(bundle.shared_encoder.embed_frames(_as_frames(frames), at_once=1), bundle)


def _readings(batches: Iterable[tuple[np.ndarray, ...]], bundle: Bundle) -> Iterator[Reading]:
    detector = Detector(bundle)
    camera = detector.camera()
    for times, features in batches:
        yield from detector.steps(camera, times, features)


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


def videos_at(path: Path) -> list[Path]:
    """A file itself, or the videos below a folder. A folder of numbered pictures is one."""
    if not path.is_dir():
        return [path]
    found: dict[Path, None] = {}
    others = []
    for folder, files in itertools.groupby(files_under(path), key=lambda file: file.parent):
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
    paths: Sequence[Path], bundle: Bundle, fps: float | None = None, aspect: float | None = None
) -> Iterator[list[str | float]]:
    """Videos that cannot be read are refused together, after the rows of all the others."""
    bundle.require_video()
    problems: list[str] = []
    for path in paths:
        with _noting(problems):
            for video in videos_at(path):
                with _noting(problems):
                    for reading in score_video(video, bundle, fps, aspect):
                        yield [
                            printable(video),
                            round(reading.time_s, 3),
                            round(float(reading.score), 6),
                            reading.mission,
                            int(reading.score > bundle.threshold),
                            *(round(float(score), 6) for score in reading.mission_scores),
                        ]
    refuse(problems, "the input")


@contextmanager
def _noting(problems: list[str]) -> Iterator[None]:
    try:
        yield
    except KgwatchError as error:
        problems.append(printable(error))
