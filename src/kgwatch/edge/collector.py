"""Choosing the few segments of a camera's footage that adaptation gets to see."""

import math
import sqlite3
from collections import deque

import numpy as np

from kgwatch.adaptation.segments import SEGMENT_SAMPLES, Segment
from kgwatch.adaptation.settings import AdaptSettings
from kgwatch.video.sampler import Glimpse, Sampling

_THINNING = 23  # a prime, so that it does not pick the same few of the cameras every time


class Collector:
    """Takes the first segment with activity in each span of `every_s` on the box's clock.

    Choosing by score would feed the model its own mistakes, and an empty scene teaches nothing.
    """

    def __init__(self, camera: str, sampling: Sampling, every_s: float) -> None:
        self._camera = camera
        self._sampling = sampling
        self._every_s = every_s
        self._span = -1
        self._sights: deque[np.ndarray] = deque(maxlen=SEGMENT_SAMPLES)
        self._crop_tick = math.inf
        self._active = False
        self._count = 0

    def add(self, glimpse: Glimpse, sight: np.ndarray) -> None:
        if self._count % SEGMENT_SAMPLES == 0:
            self._active = False
        self._count += 1
        self._sights.append(sight)
        # The sampler takes a new crop early only when the picture has changed.
        age = glimpse.crop.tick - self._crop_tick
        self._active |= 0 < age < self._sampling.longest_ticks
        self._crop_tick = glimpse.crop.tick

    def take(self, now_s: float) -> bytes | None:
        """The segment that has just ended, if it is one to keep."""
        span = int(now_s // self._every_s)
        if self._count % SEGMENT_SAMPLES or not self._active or span == self._span:
            return None
        self._span = span
        return self.latest(now_s)

    def latest(self, now_s: float) -> bytes:
        return Segment(self._camera, now_s, np.array(self._sights, np.float16)).to_bytes()

    def restart(self) -> None:
        self._sights.clear()
        self._crop_tick = math.inf
        self._count = 0


def thin_segments(db: sqlite3.Connection, now_s: float, settings: AdaptSettings) -> None:
    """Keep the latest segments, and one in `_THINNING` of those before as the cameras' past."""
    db.execute(
        "DELETE FROM segments WHERE clock_s < :past_s "
        "OR rowid % :thinning AND rowid <= (SELECT max(rowid) FROM segments) - :most",
        {"past_s": now_s - settings.past_s, "thinning": _THINNING, "most": settings.max_segments},
    )
