"""Adaptation with a part taken away, and the control that does not adapt at all."""

from dataclasses import replace
from unittest.mock import patch

import numpy as np
from kgwatch.adaptation.graph_edit import GraphEdit

from kgwatch.adaptation import adapter, lesson
from kgwatch.data.dataset import NORMAL
from kgwatch.evaluation import metrics
from kgwatch.evaluation.simulation.box import SimulatedBox
from kgwatch.inference.graph_state import GraphState


class AlterOnly(GraphEdit):
    """Nothing is pruned or created: every concept moves toward the trend, from where it began."""

    def apply(self, level: float) -> GraphState:
        shipped, normal = self._bundle.graph_state, self._held_out[~self._trend.members]
        slope = 2**level * self._spread() / normal.std()
        move = slope * np.append(self._directions.mean(0), -normal.mean()) / len(self._path)
        return replace(shipped, concepts=(shipped.concepts + move).astype(np.float32))


class PruneAtRandom(GraphEdit):
    def _least_needed(self) -> tuple[str, ...]:
        random = np.random.default_rng(len(self._rows))
        return tuple(str(random.choice(level)) for level in self._graph.levels)


ABLATIONS = {
    "altering only": patch.object(adapter, "GraphEdit", AlterOnly),
    "created concepts left unaltered": patch.object(lesson, "FIT_SHARE", 0.0),
    "pruning at random": patch.object(adapter, "GraphEdit", PruneAtRandom),
}


def whole_lexicon_auc(box: SimulatedBox, label: str) -> float | None:
    """Every phrase on from the start: a soft maximum of the harmful ones over the everyday ones."""
    vocabulary = box.bundle.vocabulary
    examples = [*box.setup.of(label, "test"), *box.setup.of(NORMAL, "test")]

    def score(features: np.ndarray) -> np.ndarray:
        similarity = 20 * features[:, : box.bundle.spec.width] @ vocabulary.vectors.T
        harmful, everyday = similarity[:, vocabulary.harmful], similarity[:, ~vocabulary.harmful]
        return np.logaddexp.reduce(harmful, axis=1) - np.logaddexp.reduce(everyday, axis=1)

    return metrics.detection_auc(examples, [score(box.features(e)) for e in examples]).value
