"""How far reading lags behind a camera whose clock may run at another speed than ours."""

import math

_WINDOW_S = 5.0
_IDLE_SHARE = 0.25


class Pace:
    """The earliest that any frame arrived, for its stamp, is taken as no lag.

    A reader that spends part of its time waiting has no backlog. What then looks like lag is the
    camera's slow clock, and is forgiven.
    """

    def __init__(self) -> None:
        self.origin = math.inf
        """When the stream's time 0 was, on the monotonic clock."""
        self._window: tuple[float, float] | None = None
        self._earliest = math.inf

    def lag_s(self, now: float, time_s: float, waited_s: float) -> float:
        """Of the frame that arrives now. `waited_s` is all the time spent waiting so far."""
        self._earliest = min(self._earliest, now - time_s)
        self.origin = min(self.origin, self._earliest)
        began, waited_before_s = self._window = self._window or (now, waited_s)
        if now - began >= _WINDOW_S:
            if waited_s - waited_before_s >= _IDLE_SHARE * (now - began):
                self.origin = self._earliest
            self._window, self._earliest = (now, waited_s), math.inf
        return now - time_s - self.origin
