"""Choosing the few segments of a camera's footage that adaptation gets to see."""

import math
from collections import deque

import numpy as np

from kgwatch.adaptation.segments import SEGMENT_SAMPLES, Segment
from kgwatch.video.sampler import Sample, Sampling


class Collector:
    """Takes the first segment with activity in each span of `every_s` on the box's clock.

    Choosing by score would feed the model its own mistakes, and an empty scene teaches nothing.
    """

    def __init__(self, camera: str, sampling: Sampling, every_s: float) -> None:
        self._camera = camera
        self._sampling = sampling
        self._every_s = every_s
        self._span = -1
        self._features: deque[np.ndarray] = deque(maxlen=SEGMENT_SAMPLES)
        self._crop_tick = math.inf
        self._active = False
        self._count = 0

    def add(self, sample: Sample, feature_row: np.ndarray) -> None:
        if self._count % SEGMENT_SAMPLES == 0:
            self._active = False
        self._count += 1
        self._features.append(feature_row)
        # The sampler takes a new crop early only when the picture has changed.
        age = sample.crop.tick - self._crop_tick
        self._active |= 0 < age < self._sampling.longest_ticks
        self._crop_tick = sample.crop.tick

    def take(self, now_s: float) -> bytes | None:
        """The segment that has just ended, if it is one to keep."""
        span = int(now_s // self._every_s)
        if self._count % SEGMENT_SAMPLES or not self._active or span == self._span:
            return None
        self._span = span
        return self.latest(now_s)

    def latest(self, now_s: float) -> bytes:
        return Segment(self._camera, now_s, np.array(self._features, np.float16)).to_bytes()

    def restart(self) -> None:
        self._features.clear()
        self._crop_tick = math.inf
        self._count = 0
