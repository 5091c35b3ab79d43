"""The records that a data set is made of."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np

NORMAL = "Normal"
type Split = Literal["train", "val", "test"]


@dataclass(frozen=True)
class Video:
    """One labelled video, or the file of precomputed features that stands in for it."""

    name: str
    path: Path
    label: str
    split: Split
    group: str
    site: str = ""
    intervals: tuple[tuple[float, float], ...] = ()
    """When the event happens, in seconds. Empty if the video is normal or not annotated."""


@dataclass(frozen=True)
class FeatureSequence:
    """A video's embeddings. A frame takes the latest sample at or before its own time."""

    times: np.ndarray
    """(samples,) float64 seconds from the first frame, rising."""
    features: np.ndarray
    """(samples, width) float32."""
    frames: int
    duration_s: float
    gaps: tuple[tuple[float, float], ...] = ()
    """Spans that could not be decoded, in seconds."""


@dataclass(frozen=True)
class Example:
    video: Video
    sequence: FeatureSequence

    def labelled_samples(self) -> np.ndarray:
        """Which samples carry the video's label: those in its events, if it says when they are.

        An event that falls between two samples takes the later one.
        """
        times = self.sequence.times
        during = np.full(len(times), not self.video.intervals)
        for start, end in self.video.intervals:
            first = min(int(np.searchsorted(times, start)), len(times) - 1)
            during[first : max(int(np.searchsorted(times, end)), first + 1)] = True
        return during
