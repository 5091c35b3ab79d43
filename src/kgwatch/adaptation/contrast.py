"""Finding, without labels, a kind of clip that has become commoner than it is in normal footage.

A ridge regression tells the latest clips from the older ones and from the bundle's normal bank.
Each clip is scored by the fit that leaves it out, so a clip cannot vouch for itself. If the
highest scores hold more of the latest clips than chance allows, those are the pseudo-anomalies,
and fitting to them alone sharpens the direction that sets them apart.
"""

from dataclasses import dataclass

import numpy as np

RIDGE = 3.0
ROUNDS = 3
PRIOR_WEIGHT = 0.5
KEPT_PRIOR = 0.0
SPANS = (48, 128)
"""Besides the whole window: a trend that has just begun shows in the newest clips first."""
LEAST_MEMBERS = 5
_TOP_SHARE = 0.6


@dataclass(frozen=True)
class Trend:
    evidence: float
    """In standard deviations: the excess of recent clips among the highest scores."""
    span: int
    """How many of the newest clips showed it best."""
    members: np.ndarray
    """Row numbers of the pseudo-anomalies."""
    direction: np.ndarray
    held_out: np.ndarray
    """Each row's position along `direction`, had it been left out of the fit."""


class Contrast:
    """`rows` are the mean sights of the stream's clips, newest first, and then of the bank."""

    def __init__(self, rows: np.ndarray, clips: int) -> None:
        self._clips = clips
        self._mean = rows.mean(0)
        self._rows = rows - self._mean
        gram = self._rows @ self._rows.T
        ridge = RIDGE * gram.diagonal().mean() + 1e-6
        self._inverse = np.linalg.inv(gram + ridge * np.eye(len(rows), dtype=np.float32))
        size, width = rows.shape
        self.flops = size * size * width + 2 * size**3

    def find(self, prior: np.ndarray, confirmed: np.ndarray, dismissed: np.ndarray) -> Trend:
        """`prior` is how anomalous each row looks beforehand. The masks are operators' verdicts."""
        place = np.arange(len(self._rows))
        prior = standardise(prior)
        trials = []
        for span in sorted({min(span, self._clips) for span in (*SPANS, self._clips)}):
            scores = standardise(self._fit(place < span)[1]) + PRIOR_WEIGHT * prior
            trials.append((*_excess(scores, place < span), span, scores))
        evidence, count, span, scores = max(trials, key=lambda trial: trial[0])
        if confirmed.any():
            scores = scores + standardise(self._fit(confirmed)[1])

        in_stream = (place < self._clips) & ~dismissed
        for _ in range(ROUNDS):
            count = max(LEAST_MEMBERS, _excess(scores, place < self._clips)[1], count // 2)
            ranked = np.argsort(-scores)
            is_member = confirmed.copy()
            is_member[ranked[in_stream[ranked]][:count]] = True
            weights, held_out = self._fit(is_member)
            scores = standardise(held_out) + KEPT_PRIOR * prior
        direction = weights @ self._rows
        self.flops += 2 * self._rows.size
        members = np.flatnonzero(is_member)
        return Trend(evidence, span, members, direction, held_out + direction @ self._mean)

    def _fit(self, wanted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The dual weights of the fit, and each row's leave-one-out prediction."""
        target = (wanted - wanted.mean()).astype(np.float32)
        weights = self._inverse @ target
        self.flops += 2 * self._inverse.size
        return weights, target - weights / self._inverse.diagonal()


def standardise(values: np.ndarray) -> np.ndarray:
    return (values - values.mean()) / (values.std() + 1e-9)


def _excess(scores: np.ndarray, recent: np.ndarray) -> tuple[float, int]:
    """The largest hypergeometric z of recent rows among the top scores, and how many those are."""
    size, share = len(scores), recent.mean()
    found = np.cumsum(recent[np.argsort(-scores)])[: max(1, int(size * _TOP_SHARE))]
    taken = np.arange(1, len(found) + 1)
    z = (found - taken * share) / np.sqrt(taken * share * (1 - share) * (1 - taken / size) + 1)
    surplus = found - (taken - found) * share / (1 - share)
    return float(z.max()), int(surplus.max())
