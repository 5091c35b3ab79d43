"""Scoring video files and frames with a bundle."""

import logging
from collections.abc import Iterable, Iterator
from pathlib import Path

import av
import numpy as np

from kgwatch.bundle.bundle import Bundle
from kgwatch.bundle.detector import Detector, Reading
from kgwatch.errors import KgwatchError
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
