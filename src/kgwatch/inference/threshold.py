"""A camera's alert threshold, from a wanted number of false alerts an hour.

Footage is summarised by the peak of each block of ten seconds: one chance of a false alert. Peaks
and thresholds are *tail scores*, on which each step of 1 is passed e times less often.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

DEFAULT_RATE = 1.0
"""False alerts an hour."""
BLOCK_S = 10.0
BLOCKS_PER_HOUR = 3600 / BLOCK_S
KEPT_BLOCKS = round(7 * 24 * BLOCKS_PER_HOUR)
_BLOCK_SAMPLES = 20

_TAIL_SHARE = 0.25
_BELL_EXCESS = 0.6  # of a normal distribution's top quarter, in standard deviations
_LEAST_SPREAD = 0.1
_TAIL_PEAKS = 10
_BUNDLE_WEIGHT_HOURS = 0.25
_CLEARANCE = 1.0  # of a threshold above the usual peak, and above a dismissed one
_FLOOR = 1.5  # the most that a camera's threshold may lie below the bundle's
_RELEASE = 2.0  # the most that the release level lies below the threshold
_EDGE = 1e-13


def logit(score: np.ndarray | float) -> np.ndarray:
    inside = np.clip(np.asarray(score, np.float64), _EDGE, 1 - _EDGE)
    return np.log(inside / (1 - inside))


def probability(logits: np.ndarray | float) -> np.ndarray:
    return np.exp(-np.logaddexp(0, -logits, dtype=np.float64))


def default_level(rate: float) -> float:
    """The tail score that the bundle expects normal footage to pass `rate` times an hour."""
    return math.log(_TAIL_SHARE * BLOCKS_PER_HOUR / rate)


@dataclass(frozen=True)
class Scale:
    """From scores to tail scores: an exponential tail of logits, from the top quarter upward."""

    start: float
    spread: float

    @classmethod
    def with_threshold(cls, threshold_logit: float, spread: float) -> Self:
        return cls(threshold_logit - spread * default_level(DEFAULT_RATE), spread)

    @classmethod
    def fit(cls, normal_scores: np.ndarray) -> Self:
        logits = logit(normal_scores)
        start = float(np.quantile(logits, 1 - _TAIL_SHARE))
        excess = float(logits[logits >= start].mean()) - start
        # A handful of scores can show next to no tail. None is taken to be lighter than a bell's.
        return cls(start, max(excess, _BELL_EXCESS * float(logits.std()), _LEAST_SPREAD))

    def refined(self, normal_scores: np.ndarray) -> Scale:
        """Moved as a camera's threshold would be by these samples, all known to be normal."""
        blocks = normal_scores[: len(normal_scores) // _BLOCK_SAMPLES * _BLOCK_SAMPLES]
        peaks = [self.tail_score(peak) for peak in blocks.reshape(-1, _BLOCK_SAMPLES).max(1)]
        rise = alert_level(DEFAULT_RATE, peaks, peaks).threshold - default_level(DEFAULT_RATE)
        return Scale(self.start + rise * self.spread, self.spread)

    def tail_score(self, score: float) -> float:
        return (float(logit(score)) - self.start) / self.spread

    def score(self, tail_score: float) -> float:
        """The inverse, short of 1 so that every threshold can be reached."""
        return min(float(probability(self.start + tail_score * self.spread)), 1 - 10 * _EDGE)


@dataclass(frozen=True)
class AlertLevel:
    """In tail scores."""

    threshold: float
    usual: float = -math.inf
    """The camera's median peak."""
    site_hours: float = 0.0
    """The camera's own activity that this rests on."""
    capped: bool = False
    """Whether the footage asks for more, which only a dismissed event can grant."""

    @property
    def release(self) -> float:
        """An event ends below this. It lies above the usual peak, so that every event can end."""
        return max(self.threshold - _RELEASE, min(self.usual + _CLEARANCE / 2, self.threshold))


def alert_level(
    rate: float, peaks: Sequence[float] = (), dismissed: Sequence[float] = ()
) -> AlertLevel:
    """The level that a camera's normal footage passes `rate` times in an hour of activity.

    `peaks` are the camera's blocks outside confirmed events, and `dismissed` those of them that
    an operator called false. Unreviewed footage may be full of real events. So it can lift the
    bundle's level only by its median, which events that come and go do not move.
    """
    from_bundle = default_level(rate)
    if len(peaks) < 2 * _TAIL_PEAKS:
        return AlertLevel(from_bundle)
    hours = len(peaks) / BLOCKS_PER_HOUR
    falling = np.sort(peaks)[::-1]
    allowed = rate * hours
    if allowed >= _TAIL_PEAKS:
        from_site = float(falling[int(allowed)])
    else:
        start = float(falling[_TAIL_PEAKS])
        spread = float(falling[:_TAIL_PEAKS].mean()) - start
        from_site = start + spread * math.log(_TAIL_PEAKS / allowed)
    trust = hours / (hours + _BUNDLE_WEIGHT_HOURS)
    usual = float(np.median(falling))
    blend = trust * from_site + (1 - trust) * from_bundle
    wanted = max(blend, usual + _CLEARANCE, from_bundle - _FLOOR)
    cap = max([from_bundle + max(0.0, usual), *(peak + _CLEARANCE for peak in dismissed)])
    return AlertLevel(min(wanted, cap), usual, hours, wanted > cap)
