"""Judging a candidate graph on the bundle's held-out sights, from which no update learns."""

from collections.abc import Sequence

import numpy as np

from kgwatch.adaptation.probe import Probe
from kgwatch.bundle.detector import overall_logit, probability
from kgwatch.bundle.knowledge import Knowledge

OLD_CLASS_LOSS = 0.015
"""The AUC that the trained classes may lose, in all, against the graph that was shipped."""
_SAME_LESSON = 0.8


def ordered_share(higher: np.ndarray, lower: np.ndarray) -> float:
    """The AUC: how often a value of `higher` is above one of `lower`."""
    return float(np.sign(higher[:, None] - lower).mean() + 1) / 2


class Guard:
    def __init__(self, probe: Probe) -> None:
        self._probe = probe
        self._reference = probe.bundle.reference
        self._shipped = self._old_class_auc(probe.bundle.knowledge, probe.bundle.normal_scores)

    def normal_scores(self, candidate: Knowledge) -> np.ndarray:
        return probability(self._probe.runs(candidate, self._reference.normal))

    def old_class_loss(self, candidate: Knowledge, normal_scores: np.ndarray) -> float:
        """Zero for a bundle without anomalous validation video, where there is nothing to lose."""
        return self._shipped - self._old_class_auc(candidate, normal_scores)

    def repeats_rollback(
        self, vetoed: Sequence[tuple[Knowledge, Knowledge]], members: np.ndarray, others: np.ndarray
    ) -> bool:
        """Whether a change that was undone had raised these same clips above the others."""
        stills = np.concatenate([members, others])
        for before, after in vetoed:
            old, new = (overall_logit(self._probe.stills(k, stills)) for k in (before, after))
            for marks in (new - old, self._learned_evidence(after, before, stills)):
                if ordered_share(marks[: len(members)], marks[len(members) :]) > _SAME_LESSON:
                    return True
        return False

    def _learned_evidence(
        self, after: Knowledge, before: Knowledge, stills: np.ndarray
    ) -> np.ndarray:
        changed = np.any(after.concepts != before.concepts, axis=1)
        return self._probe.product(stills, after.concepts[changed, :-1].sum(0))

    def _old_class_auc(self, knowledge: Knowledge, normal_scores: np.ndarray) -> float:
        normal, anomalous = self._reference.normal, self._reference.anomalous
        if not len(anomalous.lengths):
            return 0.0
        scores = probability(self._probe.runs(knowledge, anomalous))
        return ordered_share(anomalous.means(scores), normal.means(normal_scores))
