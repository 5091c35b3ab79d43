"""Judging a candidate graph on the bundle's held-out features, from which no update learns."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from kgwatch.adaptation.probe import Probe
from kgwatch.inference.detector import overall_logit, probability
from kgwatch.inference.graph_state import GraphState

OLD_CLASS_LOSS = 0.02
"""The AUC that the trained classes may lose, in all, against the graph that was shipped."""
_SAME_TREND = 0.75


class Guard:
    """`vetoed` holds the graphs before and after each change that an operator undid."""

    def __init__(self, probe: Probe, vetoed: Sequence[tuple[GraphState, GraphState]]) -> None:
        self._probe = probe
        self._vetoed = vetoed
        self._reference = probe.bundle.reference

    def normal_scores(self, candidate: GraphState) -> np.ndarray:
        return probability(self._probe.runs(candidate, self._reference.normal))

    def old_class_loss(self, candidate: GraphState, normal_scores: np.ndarray) -> float:
        """Zero for a bundle without anomalous validation video, where nothing can be measured."""
        if not len(self._reference.anomalous.lengths):
            return 0.0
        return self._shipped_auc - self._old_class_auc(candidate, normal_scores)

    def repeats_rollback(self, members: np.ndarray, others: np.ndarray) -> bool:
        """Whether a path that was undone sets these same clips above the others."""
        for before, after in self._vetoed:
            for rows in map(after.learned_rows, range(len(after.graphs))):
                if np.array_equal(after.concepts[rows], before.concepts[rows]):
                    continue
                direction = after.concepts[rows, :-1].sum(0)
                higher, lower = (self._probe.product(own, direction) for own in (members, others))
                if _in_order(higher, lower).mean() > _SAME_TREND:
                    return True
        return False

    def repeats_correction(self, dismissed: np.ndarray) -> bool:
        """Whether a change that was undone had quietened these same dismissed clips."""

        def alerts(graph_state: GraphState) -> bool:
            scores = probability(overall_logit(self._probe.mean_features(graph_state, dismissed)))
            return bool(scores.max() > self._probe.bundle.threshold)

        return any(alerts(before) and not alerts(after) for before, after in self._vetoed)

    def fallback(self, current: GraphState) -> GraphState | None:
        """What a provisional graph may go back to. One that an operator restored stays."""
        restored = any(
            np.array_equal(before.concepts, current.concepts) for before, _ in self._vetoed
        )
        return None if restored else current.fallback

    @cached_property
    def _shipped_auc(self) -> float:
        return self._old_class_auc(self._probe.bundle.graph_state, self._probe.bundle.normal_scores)

    def _old_class_auc(self, graph_state: GraphState, normal_scores: np.ndarray) -> float:
        normal, anomalous = self._reference.normal, self._reference.anomalous
        scores = probability(self._probe.runs(graph_state, anomalous))
        in_order = _in_order(anomalous.means(scores), normal.means(normal_scores))
        same_site = anomalous.sites[:, None] == normal.sites
        return float((in_order[same_site] if same_site.any() else in_order).mean())


def _in_order(higher: np.ndarray, lower: np.ndarray) -> np.ndarray:
    """For each pair: 1 if it is in order, 0 if not and a half for a tie. The mean is the AUC."""
    return (np.sign(higher[:, None] - lower) + 1) / 2
