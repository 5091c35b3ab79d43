"""Finding, without labels, a kind of clip that has become commoner than it was.

A ridge regression tells the latest clips from the rest of the window. Each clip is scored by the
fit that leaves it out, so a clip cannot vouch for itself. If the highest scores hold more of the
latest clips than chance allows, those are the pseudo-anomalies, and fitting to them alone sharpens
the direction that sets them apart.
"""

from dataclasses import dataclass

import numpy as np

from kgwatch.adaptation.monitor import Window
from kgwatch.adaptation.ridge import Ridge
from kgwatch.inference.vocabulary import unit

ROUNDS = 4
OWN_WEIGHT, HARM_WEIGHT = 0.5, 0.6
"""Beside the fit's own score: the shipped model's, and how harmful a clip looks."""
SPANS = (1, 2, 4, 8, np.inf)
"""In updates. A trend that has just begun shows in the newest clips first. Whole days compare
like with like, where half of one would set the night against the day."""
SPAN_PENALTY, RARITY_PENALTY, OWN_PAST_PENALTY = 0.6, 0.9, 0.5
"""Taken off the evidence where chance has more tries in a year: for a span that is not the whole
window, the more so the shorter it is, and for a camera's past, which moves on as the bank does not.
"""
LEAST_MEMBERS = 5
CURRENT_UPDATES = 6
_DEEPEST_CUT = 0.6


@dataclass(frozen=True)
class Excess:
    """How far recent rows crowd the highest scores."""

    evidence: float
    """The largest hypergeometric z over all cut-offs, in standard deviations."""
    count: int
    """How many recent rows are too many: the monitor's K."""
    share: float
    """That count, as a share of the recent rows."""


@dataclass(frozen=True)
class Trend:
    excess: Excess
    harm_evidence: float
    """In standard deviations: how much nearer the changed clips are to harmful phrases."""
    members: np.ndarray
    """Which rows are pseudo-anomalies."""
    direction: np.ndarray
    held_out: np.ndarray
    """Each row's position along `direction`, had it been left out of the fit."""
    drift: np.ndarray
    """What sets the current members apart. Their words come from this."""
    flops: int

    @property
    def alike(self) -> np.ndarray:
        """Which rows lie nearer to the pseudo-anomalies than to the usual row."""
        return self.held_out > (self.held_out[self.members].mean() + np.median(self.held_out)) / 2


class Span:
    """The clips of the last few updates. Each is weighed against its own camera's other clips, so
    a camera that is new, or busier than before, is no evidence."""

    def __init__(self, window: Window, updates: float) -> None:
        self._recent = window.ages < updates
        cameras = window.cameras
        chance = np.bincount(cameras, self._recent)[cameras] / np.bincount(cameras)[cameras]
        self.surplus = self._recent - chance
        self._variance = chance * (1 - chance)
        self._as_clips = self.surplus / np.maximum(1 - chance, 1e-9)
        compared = self._recent[self._variance > 0]
        self._clips = max(1, int(compared.sum()))
        rarity = len(compared) / (2 * self._clips)
        self._penalty = (
            SPAN_PENALTY * np.isfinite(updates)
            + RARITY_PENALTY * np.log(max(1, rarity))
            + OWN_PAST_PENALTY * cameras[self._variance > 0].any()
        )

    def excess(self, scores: np.ndarray) -> Excess:
        # Among equal scores the recent rows come last, so that a tie is never evidence.
        order = np.lexsort((self._recent, -scores))
        variance = self._variance[order].cumsum()
        depth = variance / (variance[-1] + 1e-9)
        z = self.surplus[order].cumsum() / np.sqrt(variance * (1 - depth) + 1)
        count = int(self._as_clips[order].cumsum().max())
        evidence = z.max(where=depth <= _DEEPEST_CUT, initial=0) - self._penalty
        return Excess(max(0.0, float(evidence)), count, count / self._clips)

    def rise(self, values: np.ndarray, scores: np.ndarray, count: int) -> float:
        """The z of the mean of `values` over the `count` recent rows with the highest scores."""
        compared = np.flatnonzero(self._variance > 0)
        ranked = np.argsort(-scores[compared])
        top = ranked[self._recent[compared][ranked]][:count]
        if not len(top):
            return 0.0
        spread = np.sqrt(len(top) * (1 - len(top) / len(compared)))
        return float(_standardise(values[compared])[top].sum() / spread)


def find_trend(window: Window, own: np.ndarray, words: np.ndarray, agitation: np.ndarray) -> Trend:
    """The arrays score each row beforehand: by the shipped model, the lexicon and its motion."""
    ridge = Ridge(window.rows)
    harm = _standardise(_standardise(agitation) + _standardise(words) / 2)
    prior = OWN_WEIGHT * _standardise(own) + HARM_WEIGHT * harm
    spans = [Span(window, updates) for updates in SPANS]
    fitted = {span: _standardise(ridge.held_out(span.surplus)) for span in spans}
    excesses = {span: span.excess(fitted[span] + prior) for span in spans}
    best = max(spans, key=lambda span: excesses[span].evidence)
    scores, excess = fitted[best] + prior, excesses[best]
    if window.confirmed.any():
        scores = scores + _standardise(ridge.held_out(_centred(window.confirmed)))

    eligible, count = window.latest & ~window.dismissed, excess.count
    for _ in range(ROUNDS):
        counts = (span.excess(scores).count for span in (best, spans[-1]))
        count = max(LEAST_MEMBERS, *counts, count // 2)
        ranked = np.argsort(-scores, kind="stable")
        members = window.confirmed.copy()
        members[ranked[eligible[ranked]][:count]] = True
        held_out = ridge.held_out(_centred(members))
        scores = _standardise(held_out) + HARM_WEIGHT * harm
    direction = ridge.direction(_centred(members))
    # The fit alone picks these. The members were picked for looking harmful, so would always pass.
    harm_evidence = best.rise(words, fitted[best], members.sum())
    held_out = held_out + direction @ ridge.mean
    drift = _drift(window, ridge, members)
    return Trend(excess, harm_evidence, members, direction, held_out, drift, ridge.flops)


def _drift(window: Window, ridge: Ridge, members: np.ndarray) -> np.ndarray:
    """A trend that has ended stays in the window for a while, and must not name the next."""
    current = members & (window.ages < CURRENT_UPDATES)
    target = _centred(current if current.sum() >= LEAST_MEMBERS else members)
    return unit(target @ window.rows) + unit(ridge.direction(target))


def _standardise(values: np.ndarray) -> np.ndarray:
    return _centred(values) / (values.std() + 1e-9)


def _centred(values: np.ndarray) -> np.ndarray:
    return values - values.mean()
