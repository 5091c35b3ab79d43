"""Judging a candidate graph on the box's normal footage and on every incident that is known."""

import numpy as np

from kgwatch.adaptation.site import Site, joined
from kgwatch.graph.concepts import MAX_WIDTH
from kgwatch.inference.graph_state import GraphState
from kgwatch.inference.ranking import auc

MOST_FALSE_ALERTS = 0.005
"""The share of normal segments that may come to alert, unless more than that already do."""
MOST_AUC_LOSS = 0.02
MOST_LOST_ALERTS = 0.05
MOST_TRENDS = 8
"""Of those that nobody has confirmed."""


class Guard:
    """The first test needs only the box's own footage, so it guards a bundle that has none."""

    def __init__(self, site: Site) -> None:
        self._site = site
        reference = site.bundle.reference
        held_out = [runs.means(runs.features) for runs in (reference.normal, reference.anomalous)]
        parts = [site.normal, site.means(site.confirmed), *held_out]
        self._rows = np.concatenate(parts, dtype=np.float32)
        part = np.repeat(np.arange(4), [len(rows) for rows in parts])
        self._is_usual, self._is_incident = part == 0, part % 2 == 1
        # The box's footage is one more site, and only rows of one site are compared.
        own = np.full((part < 2).sum(), -1)
        self._sites = np.concatenate([own, reference.normal.sites, reference.anomalous.sites])
        self._trained: dict[bytes, np.ndarray] = {}

    @property
    def incidents(self) -> np.ndarray:
        return self._rows[self._is_incident]

    def objection(self, current: GraphState, candidate: GraphState) -> str | None:
        """A cost may pass its limit only if the graph in force already costs as much."""
        paths = [trend.mission for trend in candidate.trends]
        widest = max(max(map(len, g.levels)) + paths.count(g.mission) for g in candidate.graphs)
        if widest > MAX_WIDTH or sum(not t.confirmed for t in candidate.trends) > MOST_TRENDS:
            return "the graph has no room for another path"
        before = self._costs(current)
        for fault, (cost, most) in self._costs(candidate).items():
            if cost > max(most, before[fault][0]) + 1e-9:
                return fault.format(cost)
        return None

    def repeats_rollback(
        self, current: GraphState, candidate: GraphState, rows: np.ndarray
    ) -> bool:
        """Whether a change that was undone moved these rows the same way, half as far or more."""
        effect = self._effect(current, candidate, rows)
        undone = (self._effect(*change, rows) for change in self._site.memory.undone)
        return any(earlier * effect > effect**2 / 2 for earlier in undone)

    def _effect(self, before: GraphState, after: GraphState, rows: np.ndarray) -> float:
        old, new = (
            joined(self._site.trained_logits(state, rows), state.trends, rows)
            for state in (before, after)
        )
        return float(np.mean(new - old))

    def _costs(self, state: GraphState) -> dict[str, tuple[float, float]]:
        shipped, logits = self._logits(self._site.bundle.graph_state), self._logits(state)
        alerted, alerts = shipped > self._site.limit, logits > self._site.limit
        # Any new path lifts every score a little, which each camera's threshold takes up.
        is_lifted = logits > shipped + self._site.sigma
        raised = np.mean((alerts & ~alerted & is_lifted)[self._is_usual])
        allowed = max(MOST_FALSE_ALERTS, np.mean(alerted[self._is_usual]))
        caught = alerted & self._is_incident
        lost = (caught & ~alerts).sum() / max(caught.sum(), 1)
        loss = max(
            np.nan_to_num(self._auc(shipped, rows) - self._auc(logits, rows))
            for rows in (self._sites < 0, self._sites >= 0)
        )
        return {
            "{:.1%} of normal footage would begin to alert": (raised, allowed),
            "{:.0%} of known incidents would no longer alert": (lost, MOST_LOST_ALERTS),
            "known incidents would lose {:.3f} of AUC": (loss, MOST_AUC_LOSS),
        }

    def _auc(self, logits: np.ndarray, rows: np.ndarray) -> float:
        return auc(logits[rows], self._is_incident[rows], self._sites[rows])

    def _logits(self, state: GraphState) -> np.ndarray:
        if (key := state.concepts.tobytes()) not in self._trained:
            self._trained[key] = self._site.trained_logits(state, self._rows)
        return joined(self._trained[key], state.trends, self._rows)
