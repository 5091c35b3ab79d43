"""When an event starts, is worth an update, and ends."""

from typing import Literal

import numpy as np

Phase = Literal["start", "update", "end"]

QUIET_S = 3.0
"""An event ends once the score has stayed under the release level for this long."""
_UPDATE_SPACING_S = 5.0
_REMINDER_S = 60.0
EDGE = 1e-13


def logit(score: np.ndarray | float) -> np.ndarray:
    inside = np.clip(np.asarray(score, np.float64), EDGE, 1 - EDGE)
    return np.log(inside / (1 - inside))


class Hysteresis:
    """Follows one camera's scores in stream time."""

    def __init__(self) -> None:
        self.open = False
        self.peak = 0.0
        self.last_high_s = 0.0
        self._told_s = 0.0
        self._told_peak = 0.0

    def step(self, time_s: float, score: float, threshold: float, release: float) -> Phase | None:
        if not self.open:
            if score <= threshold:
                return None
            self.open, self.peak, self.last_high_s = True, score, time_s
            return self._tell("start", time_s)
        if score >= release:
            self.peak, self.last_high_s = max(self.peak, score), time_s
        elif time_s - self.last_high_s >= QUIET_S:
            self.open = False
            return "end"
        wait_s = _UPDATE_SPACING_S if self.peak > self._told_peak else _REMINDER_S
        return self._tell("update", time_s) if time_s - self._told_s >= wait_s else None

    def _tell(self, phase: Phase, time_s: float) -> Phase:
        self._told_s, self._told_peak = time_s, self.peak
        return phase
