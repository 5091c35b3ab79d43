"""Turning a stream's timestamps, faults included, into seconds that only rise."""

import statistics
from collections import deque

LONGEST_PAUSE_S = 10.0
"""In a stream whose clock may be reset, a longer step forward is a reset. FFmpeg's rule too."""
_JITTER_S = 0.5
_LEAST_STEP_S = 0.001


class Clock:
    """Counts frames and gives each its time. The first stamp is time 0."""

    def __init__(self, period_s: float, may_be_reset: bool) -> None:
        self.frames = 0
        self.end_s = 0.0
        """When the latest frame ends."""
        self._steps_s = deque([period_s], maxlen=9)
        self._may_be_reset = may_be_reset
        self._origin: float | None = None
        self._latest: float | None = None

    @property
    def period_s(self) -> float:
        """The usual time between frames of late. Headers often state another."""
        return statistics.median_low(self._steps_s)

    def start_at(self, stamp: float) -> None:
        """Fix time 0 for a video whose first frames are lost."""
        if self._origin is None:
            self._origin = stamp

    def peek(self, stamp: float) -> float | None:
        """The time that a stamp stands for unless the clock jumps before it is due."""
        return None if self._origin is None else round(stamp - self._origin, 6)

    def tick(self, stamp: float | None, length_s: float | None = None, lost: int = 0) -> float:
        """The time of the next frame, from its stamp in seconds if it has one.

        Without a usable stamp, it follows the previous frame and the `lost` ones since.
        """
        latest = self._latest
        time_s = None if stamp is None else self.peek(stamp)
        if time_s is None or (latest is not None and self._is_reset(time_s - latest)):
            time_s = lost * self.period_s + (0.0 if latest is None else latest + self.period_s)
            if stamp is not None:
                self._origin = stamp - time_s
        elif latest is not None and time_s > latest + _LEAST_STEP_S:
            self._steps_s.append(time_s - latest)
        time_s = max(time_s, 0.0 if latest is None else latest + _LEAST_STEP_S)
        self._latest = time_s
        self.frames += 1
        self.end_s = round(time_s + (length_s or self.period_s), 6)
        return round(time_s, 6)

    def _is_reset(self, step_s: float) -> bool:
        return step_s < -_JITTER_S or (self._may_be_reset and step_s > LONGEST_PAUSE_S)
