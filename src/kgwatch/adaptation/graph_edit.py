"""Turning a trend into a path of concepts: where it goes, what it is called and what it sees."""

import numpy as np

from kgwatch.adaptation import growth
from kgwatch.adaptation.contrast import Trend
from kgwatch.adaptation.probe import Probe
from kgwatch.inference.bundle import GRADIENT_SAMPLES
from kgwatch.inference.detector import overall_logit
from kgwatch.inference.graph_state import GraphState
from kgwatch.inference.vocabulary import AGITATION, unit

FIT_SHARE, WORD_SHARE, MOTION_SHARE = 1.0, 1.0, 1.0
"""What a created concept is made of, in standard deviations over normal clips."""
_SILENT = -100.0
_LEAST_SPREAD = 0.5
_SAME_PATH = 0.98


class GraphEdit:
    """The path goes to the graph that already responds most to the pseudo-anomalies."""

    def __init__(
        self, probe: Probe, graph_state: GraphState, rows: np.ndarray, trend: Trend
    ) -> None:
        self._probe, self._bundle = probe, probe.bundle
        self._graph_state, self._rows, self._trend = graph_state, rows, trend
        self._others = rows[~trend.members]
        logits = probe.mean_features(graph_state, rows)[:, 1:]
        self._mission = int(np.argmax(self._rise(logits)))
        self._graph = graph_state.graphs[self._mission]
        self._own = graph_state.layout.rows[self._mission]

        vocabulary = self._bundle.vocabulary
        gains = probe.product(vocabulary.vectors, trend.drift[: self._bundle.spec.width])
        self._path = growth.name_path(graph_state, self._mission, vocabulary, gains)
        self.words = self._path if vocabulary.phrases else ()
        self._directions, self._held_out = self._aim()
        pruned = graph_state.learned.get(self._graph.mission) or self._least_needed()
        self._grown = growth.grow_path(
            graph_state, self._mission, pruned, self._path, self._agreement()
        )
        normal = self._bundle.reference.normal
        silent = growth.aim_path(self._grown, self._mission, 0 * self._directions, _SILENT)
        mean_features = normal.means(normal.features).astype(np.float32)
        self._usual = overall_logit(probe.mean_features(silent, mean_features))

    def is_known(self) -> bool:
        """Whether the graph has this very path already."""
        if self._graph_state.learned.get(self._graph.mission) != self._path:
            return False
        rows = self._graph_state.learned_rows(self._mission)
        current = self._graph_state.concepts[rows, :-1].sum(0)
        return bool(unit(current) @ unit(self._directions.sum(0)) > _SAME_PATH)

    def apply(self, level: float) -> GraphState:
        """At level 0, normal clips score on the new path as they do on the trained ones."""
        spread, normal = self._spread(), self._held_out[~self._trend.members]
        slope = spread / (normal.std() + 1e-9)
        bias = self._usual.mean() + level * spread - slope * normal.mean()
        directions = self._directions * slope / len(self._path)
        return growth.aim_path(self._grown, self._mission, directions, bias)

    def _spread(self) -> float:
        return max(float(self._usual.std()), _LEAST_SPREAD)

    def _rise(self, values: np.ndarray) -> np.ndarray:
        members = self._trend.members
        return values[members].mean(0) - values[~members].mean(0)

    def _aim(self) -> tuple[np.ndarray, np.ndarray]:
        """Each created concept's direction, and each row's held-out position along their mean."""
        trend = self._trend
        scale = FIT_SHARE / (trend.held_out[~trend.members].std() + 1e-9)
        start = np.zeros((len(self._path), self._rows.shape[1]), np.float32)
        if self.words:
            vocabulary, width = self._bundle.vocabulary, self._bundle.spec.width
            phrases = vocabulary.vectors[[vocabulary.phrases.index(name) for name in self.words]]
            appearance, motion = np.split(self._others, [width], axis=1)
            start[:, :width] = (
                WORD_SHARE * phrases / max((appearance @ phrases.mean(0)).std(), 0.01)
            )
            start[:, width:] = MOTION_SHARE * AGITATION / max((motion @ AGITATION).std(), 0.05)
        return start + scale * trend.direction, self._rows @ start.mean(0) + scale * trend.held_out

    def _least_needed(self) -> tuple[str, ...]:
        """By the share of the score that each concept carries on the trained classes' clips."""
        mean_features = self._bundle.reference.anomalous.features
        mean_features = mean_features if len(mean_features) else self._rows
        mean_features = mean_features[:: -(-len(mean_features) // GRADIENT_SAMPLES)]
        gradients = np.eye(1 + len(self._graph_state.graphs))[
            [1 + self._mission] * len(mean_features)
        ]
        usage = self._probe.gradient(self._graph_state, mean_features, gradients)[self._own, -1]
        return growth.least_needed(self._graph, usage)

    def _agreement(self) -> np.ndarray:
        """How well each concept of the graph marks the trend, where the new path has 1."""
        evidence = self._probe.product(self._rows, self._graph_state.concepts[self._own, :-1].T)
        evidence = np.column_stack([evidence, self._held_out])
        marks = self._rise(evidence) / (evidence[~self._trend.members].std(0) + 1e-9)
        return marks[:-1] / max(marks[-1], 1.0)
