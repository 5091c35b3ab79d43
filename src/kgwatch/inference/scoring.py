"""Scoring video files and frames with a bundle, as readings or as a table."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import av
import numpy as np

from kgwatch.data.listing import VIDEO_SUFFIXES, files_under
from kgwatch.data.problems import refuse, why_unreadable
from kgwatch.errors import KgwatchError
from kgwatch.inference.bundle import Bundle
from kgwatch.inference.detector import Detector, Reading
from kgwatch.video.frame import Display, Frame

log = logging.getLogger(__name__)


def score_video(path: Path | str, bundle: Bundle) -> Iterator[Reading]:
    """Two readings for each second of a file, in flat memory."""
    encoder = bundle.shared_encoder
    with encoder.open(Path(path)) as reader:
        yield from _readings(encoder.embed_frames(reader), bundle)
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
    """A file itself, or the videos below a folder."""
    if not path.is_dir():
        return [path]
    if found := [file for file in files_under(path) if file.suffix.lower() in VIDEO_SUFFIXES]:
        return found
    raise KgwatchError(f"the folder {path} holds no video")


def score_rows(paths: Sequence[Path], bundle: Bundle) -> Iterator[list[str | float]]:
    """Videos that cannot be opened are refused together, before any row is made."""
    videos = [video for path in paths for video in videos_at(path)]
    refuse([problem for problem in map(why_unreadable, videos) if problem], "the input")
    return (
        [
            str(video),
            round(reading.time_s, 3),
            round(float(reading.score), 6),
            reading.mission,
            int(reading.score > bundle.threshold),
            *(round(float(score), 6) for score in reading.mission_scores),
        ]
        for video in videos
        for reading in score_video(video, bundle)
    )
