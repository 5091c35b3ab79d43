"""Finding, without labels, a kind of clip that has become commoner than it is in normal footage.

A ridge regression tells the latest clips from the older ones and from the bundle's normal bank.
Each clip is scored by the fit that leaves it out, so a clip cannot vouch for itself. If the
highest scores hold more of the latest clips than chance allows, those are the pseudo-anomalies,
and fitting to them alone sharpens the direction that sets them apart.
"""

from dataclasses import dataclass

import numpy as np

RIDGE = 3.0  # in mean squared lengths of a row
ROUNDS = 4
OWN_WEIGHT, HARM_WEIGHT = 0.5, 0.6
"""Beside the fit's own score: the shipped model's, and how harmful a clip looks."""
SHORT_SPANS = (48, 128)
"""A trend that has just begun shows in the newest clips before it shows in the whole window."""
SHORT_SPAN_PENALTY = 1.8
"""A short span holds new clips every day, so chance has many more tries at it."""
LEAST_MEMBERS = 5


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
    """The same test, of how harmful the clips look and nothing that was fitted."""
    members: np.ndarray
    """Which rows are pseudo-anomalies."""
    direction: np.ndarray
    held_out: np.ndarray
    """Each row's position along `direction`, had it been left out of the fit."""


class Contrast:
    """`rows` are the mean sights of the stream's clips, newest first, and then of the bank."""

    def __init__(self, rows: np.ndarray, clips: int) -> None:
        self._clips = clips
        self._place = np.arange(len(rows))
        self._mean = rows.mean(0)
        self._rows = rows - self._mean
        gram = self._rows @ self._rows.T
        ridge = RIDGE * gram.diagonal().mean() + 1e-6
        self._inverse = np.linalg.inv(gram + ridge * np.eye(len(rows), dtype=np.float32))
        size, width = rows.shape
        self.flops = size * size * width + 8 * size**3 // 3

    def find(
        self, own: np.ndarray, harm: np.ndarray, confirmed: np.ndarray, dismissed: np.ndarray
    ) -> Trend:
        """`own` and `harm` score each row beforehand. The masks are operators' verdicts."""
        harm = standardise(harm)
        prior = OWN_WEIGHT * standardise(own) + HARM_WEIGHT * harm
        spans = [span for span in SHORT_SPANS if span < self._clips] + [self._clips]
        by_span = {span: standardise(self._fit(self._place < span)[1]) + prior for span in spans}
        best = max(spans, key=lambda span: self._excess(by_span[span], span).evidence)
        scores = by_span[best]
        excess = self._excess(scores, best)
        if confirmed.any():
            scores = scores + standardise(self._fit(confirmed)[1])

        eligible, count = (self._place < self._clips) & ~dismissed, excess.count
        for _ in range(ROUNDS):
            count = max(LEAST_MEMBERS, self._excess(scores, self._clips).count, count // 2)
            ranked = np.argsort(-scores, kind="stable")
            members = confirmed.copy()
            members[ranked[eligible[ranked]][:count]] = True
            weights, held_out = self._fit(members)
            scores = standardise(held_out) + HARM_WEIGHT * harm
        direction = weights @ self._rows
        self.flops += 2 * self._rows.size
        harm_evidence = max(self._excess(harm, span).evidence for span in spans)
        return Trend(excess, harm_evidence, members, direction, held_out + direction @ self._mean)

    def _fit(self, wanted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The dual weights of the fit, and each row's leave-one-out prediction."""
        target = (wanted - wanted.mean()).astype(np.float32)
        weights = self._inverse @ target
        self.flops += 2 * self._inverse.size
        return weights, target - weights / self._inverse.diagonal()

    def _excess(self, scores: np.ndarray, span: int) -> Excess:
        size, share = len(scores), span / len(scores)
        # Among equal scores the oldest come first, so that a tie is never evidence.
        found = np.cumsum(np.lexsort((-self._place, -scores)) < span)
        taken = self._place + 1
        spread = np.sqrt(taken * share * (1 - share) * (1 - taken / size) + 1)
        z = ((found - taken * share) / spread)[: max(1, size * 3 // 5)].max()
        count = int((found - (taken - found) * share / (1 - share)).max())
        return Excess(float(z - SHORT_SPAN_PENALTY * (span < self._clips)), count, count / span)


def standardise(values: np.ndarray) -> np.ndarray:
    return (values - values.mean()) / (values.std() + 1e-9)
