"""Each camera's alert threshold, from a wanted number of false alerts per hour.

Scores are measured as *tail score*: how far their logit lies into the tail of the bundle's held-out
normal scores. Each graph has its own scale, so what a camera learned outlasts a change of graph.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from kgwatch.inference.alerts import EDGE, logit

BLOCK_S = 10.0
"""Footage is summarised by the highest tail score in each block: one chance of a false alert."""
BLOCKS_PER_HOUR = 3600 / BLOCK_S
_TAIL_SHARE = 0.25
_BELL_EXCESS = 0.6  # of a normal distribution's top quarter, in standard deviations
_LEAST_SPREAD = 0.1
_TAIL_PEAKS = 10
_BUNDLE_WEIGHT_HOURS = 0.25
_CLEARANCE = 1.0  # keeps a still scene from spending its false alerts on noise


@dataclass(frozen=True)
class Scale:
    """An exponential tail, fitted to the top quarter of a graph's normal scores."""

    start: float
    spread: float

    @classmethod
    def fit(cls, normal_scores: np.ndarray) -> Self:
        logits = logit(normal_scores)
        start = float(np.quantile(logits, 1 - _TAIL_SHARE))
        excess = float(logits[logits >= start].mean()) - start
        # A handful of scores can show next to no tail. None is taken to be lighter than a bell's.
        return cls(start, max(excess, _BELL_EXCESS * float(logits.std()), _LEAST_SPREAD))

    def tail_score(self, score: float) -> float:
        return (float(logit(score)) - self.start) / self.spread

    def score(self, tail_score: float) -> float:
        """The inverse, short of 1 so that every threshold can be reached."""
        value = min(self.start + tail_score * self.spread, float(logit(1 - 10 * EDGE)))
        return 1 / (1 + math.exp(-value))


@dataclass(frozen=True)
class AlertLevel:
    tail_score: float
    site_hours: float = 0.0
    """The camera's own footage that this rests on."""
    capped: bool = False
    """Whether the footage asks for more, which only a dismissed event can grant."""


def alert_level(
    rate: float, peaks: Sequence[float] = (), dismissed: Sequence[float] = ()
) -> AlertLevel:
    """The tail score that normal footage passes `rate` times an hour.

    `peaks` are the camera's blocks outside confirmed events, and `dismissed` those of them that
    an operator called false. Unreviewed footage may be full of real events. So it can lift the
    bundle's level only by its median, which events that come and go do not move.
    """
    from_bundle = math.log(_TAIL_SHARE * BLOCKS_PER_HOUR / rate)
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
    wanted = max(trust * from_site + (1 - trust) * from_bundle, usual + _CLEARANCE)
    cap = max([from_bundle + max(0.0, usual), *(peak + _CLEARANCE for peak in dismissed)])
    return AlertLevel(min(wanted, cap), hours, wanted > cap)
