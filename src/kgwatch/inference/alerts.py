"""The one rule that turns a camera's scores into events, for `watch` and for every report."""

import math
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from kgwatch.inference.threshold import (
    BLOCK_S,
    DEFAULT_RATE,
    KEPT_BLOCKS,
    AlertLevel,
    Scale,
    alert_level,
    logit,
    probability,
)

type Phase = Literal["start", "update", "end"]

QUIET_S = 3.0
"""An event ends once the score has stayed under the release level for this long."""
HOLD_S = 3600.0
"""For this long, an event that nobody dismissed is not ended by the threshold that it raises."""
_STILL_LOGITS = 4.0  # how far below the threshold a still picture scores, until one is seen
_UPDATE_SPACING_S = 5.0
_REMINDER_S = 60.0
_REFINE_BLOCKS = 6


@dataclass(frozen=True)
class AlertSettings:
    false_alerts_per_hour: float = DEFAULT_RATE
    threshold: float | None = None
    """An overall score to use as it is, in place of the rate."""


class PeakHistory:
    """A camera's peaks. This one is in memory; a box keeps its own in the state, with verdicts."""

    def __init__(self) -> None:
        self._peaks: deque[float] = deque(maxlen=KEPT_BLOCKS)

    def add(self, peak: float) -> None:
        self._peaks.append(peak)

    def read(self) -> tuple[Sequence[float], Sequence[float]]:
        """The peaks outside confirmed events, and those of them in dismissed events."""
        return self._peaks, ()


class AlertRule:
    """Follows one camera's scores in stream time, and learns its threshold from them."""

    def __init__(
        self, scale: Scale, settings: AlertSettings, history: PeakHistory | None = None
    ) -> None:
        self.open = False
        self.peak = 0.0
        self.last_high_s = 0.0
        self._scale, self._settings, self._history = scale, settings, history or PeakHistory()
        self._told_s = self._told_peak = self._start_s = self._held_release = 0.0
        self._block_s, self._block_peak, self._block_counts = math.inf, 0.0, False
        self._blocks = 0
        self._still_score: float | None = None
        self._still_release = 0.0
        self.refine()

    def refine(self) -> None:
        """Set the threshold from the camera's history."""
        scale, fixed = self._scale, self._settings.threshold
        peaks, dismissed = ((), ()) if fixed else self._history.read()
        rate = self._settings.false_alerts_per_hour
        self.level = (
            AlertLevel(scale.tail_score(fixed)) if fixed else alert_level(rate, peaks, dismissed)
        )
        self.threshold = fixed or scale.score(self.level.threshold)
        self._release = scale.score(self.level.release)
        if self.open and max(dismissed, default=-math.inf) >= scale.tail_score(self.peak):
            self._held_release = self._still_release = 1.0

    def step(self, time_s: float, score: float, is_active: bool) -> Phase | None:
        if time_s - self._block_s >= BLOCK_S:
            self._end_block()
        phase = self._follow(time_s, score, is_active)
        self._block_s, self._block_peak = min(self._block_s, time_s), max(self._block_peak, score)
        # Idle hours would drag the threshold down to where the first passer-by alerts.
        self._block_counts |= is_active or self.open
        return phase

    def interrupt(self) -> None:
        """The footage stops here, and its times may begin anew."""
        self.open = False
        self._block_s, self._block_peak, self._block_counts = math.inf, 0.0, False

    def _end_block(self) -> None:
        if self._block_counts:
            self._history.add(self._scale.tail_score(self._block_peak))
        self._block_s, self._block_peak, self._block_counts = math.inf, 0.0, False
        self._blocks += 1
        if self._blocks % _REFINE_BLOCKS == 0:
            self.refine()

    def _follow(self, time_s: float, score: float, is_active: bool) -> Phase | None:
        if not self.open:
            if not score > self.threshold:
                self._still_score = self._still_score if is_active else score
                return None
            self.open, self.peak, self.last_high_s = True, score, time_s
            self._start_s, self._held_release = time_s, self._release
            self._still_release = min(self._release, self._halfway_to_stillness())
            return self._tell("start", time_s)
        release = self._release
        if time_s - self._start_s < HOLD_S:
            release = min(release, self._held_release if is_active else self._still_release)
        if score >= release:
            self.peak, self.last_high_s = max(self.peak, score), time_s
        elif time_s - self.last_high_s >= QUIET_S:
            self.open = False
            return "end"
        wait_s = _UPDATE_SPACING_S if self.peak > self._told_peak else _REMINDER_S
        return self._tell("update", time_s) if time_s - self._told_s >= wait_s else None

    def _halfway_to_stillness(self) -> float:
        """Between the threshold and this camera's latest still picture, in logits.

        Whoever has fallen and lies still loses the support of motion, but not of their looks.
        """
        top = logit(self.threshold)
        still = top - _STILL_LOGITS if self._still_score is None else logit(self._still_score)
        return float(probability((top + still) / 2))

    def _tell(self, phase: Phase, time_s: float) -> Phase:
        self._told_s, self._told_peak = time_s, self.peak
        return phase


@dataclass(frozen=True)
class EventSpan:
    start_s: float
    end_s: float
    peak: int
    """The number of the sample with the highest score."""


def find_events(
    rule: AlertRule, times: np.ndarray, scores: np.ndarray, active: np.ndarray
) -> list[EventSpan]:
    """The events of one recording."""
    events: list[EventSpan] = []
    samples = zip(times.tolist(), scores.tolist(), active.tolist(), strict=True)
    for number, (time_s, score, is_active) in enumerate(samples):
        if rule.step(time_s, score, is_active) == "start":
            events.append(EventSpan(time_s, time_s, number))
        elif rule.open and rule.last_high_s == time_s:
            peak = number if score > scores[events[-1].peak] else events[-1].peak
            events[-1] = replace(events[-1], end_s=time_s, peak=peak)
    return events
