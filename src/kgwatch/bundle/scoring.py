"""Scoring video files and frames with a bundle."""

import logging
from collections.abc import Iterable, Iterator
from pathlib import Path

from kgwatch.bundle.bundle import Bundle
from kgwatch.bundle.detector import Detector, Reading
from kgwatch.video.frame import Frame

log = logging.getLogger(__name__)


def score_frames(frames: Iterable[Frame], bundle: Bundle) -> Iterator[Reading]:
    """Two readings for each second of one camera's frames, in flat memory."""
    detector = Detector(bundle)
    camera = detector.camera()
    for times, features in bundle.shared_encoder.embed_frames(frames):
        yield from detector.steps(camera, times, features)


def score_video(path: Path | str, bundle: Bundle) -> Iterator[Reading]:
    with bundle.shared_encoder.open(Path(path)) as reader:
        yield from score_frames(reader, bundle)
        for start, end in reader.gaps:
            log.warning("%s: %.1f to %.1f s is damaged, and was not scored", path, start, end)
