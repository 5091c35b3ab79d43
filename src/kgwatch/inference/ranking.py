"""The area under the ROC curve."""

import numpy as np
from numpy.typing import ArrayLike


def auc(scores: np.ndarray, is_anomalous: np.ndarray, sites: ArrayLike | None = None) -> float:
    ranking = Ranking(scores, np.zeros(len(scores)) if sites is None else sites)
    return ranking.auc(is_anomalous, ~is_anomalous)


class Ranking:
    """Scores sorted once, so that the AUC under any weights takes linear time."""

    def __init__(self, scores: np.ndarray, sites: ArrayLike) -> None:
        site = np.unique(sites, return_inverse=True)[1]
        rank = np.unique(scores, return_inverse=True)[1]
        ties, self._tie_of = np.unique(site * len(scores) + rank, return_inverse=True)
        site_of_tie = ties // max(len(scores), 1)
        self._site_start = np.searchsorted(site_of_tie, site_of_tie, side="left")
        self._site_end = np.searchsorted(site_of_tie, site_of_tie, side="right")

    def auc(self, anomalous: np.ndarray, normal: np.ndarray) -> float:
        """Over the pairs of one site, or NaN if there are none."""
        anomalous, normal = np.bincount(self._tie_of, anomalous), np.bincount(self._tie_of, normal)
        below = np.concatenate([[0.0], np.cumsum(normal)])
        pairs = np.sum(anomalous * (below[self._site_end] - below[self._site_start]))
        in_order = np.sum(anomalous * (below[:-1] - below[self._site_start] + normal / 2))
        return float(in_order / pairs) if pairs else np.nan
