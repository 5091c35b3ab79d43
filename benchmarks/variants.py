"""Adaptation with a part taken away, and the control that does not adapt at all."""

from dataclasses import replace
from unittest.mock import patch

import numpy as np

from kgwatch.adaptation import adapter, lesson
from kgwatch.adaptation.lesson import Lesson
from kgwatch.bundle.knowledge import Knowledge
from kgwatch.data.dataset import NORMAL
from kgwatch.experiments import metrics
from kgwatch.experiments.deployment import Box


class AlterOnly(Lesson):
    """Nothing is pruned or created: every concept moves toward the trend, from where it began."""

    def apply(self, level: float) -> Knowledge:
        shipped, normal = self._bundle.knowledge, self._held_out[~self._trend.members]
        slope = 2**level * self._spread() / normal.std()
        move = slope * np.append(self._directions.mean(0), -normal.mean()) / len(self._path)
        return replace(shipped, concepts=(shipped.concepts + move).astype(np.float32))


class PruneAtRandom(Lesson):
    def _least_needed(self) -> tuple[str, ...]:
        random = np.random.default_rng(len(self._rows))
        return tuple(str(random.choice(level)) for level in self._graph.levels)


ABLATIONS = {
    "altering only": patch.object(adapter, "Lesson", AlterOnly),
    "created concepts left unaltered": patch.object(lesson, "FIT_SHARE", 0.0),
    "pruning at random": patch.object(adapter, "Lesson", PruneAtRandom),
}


def whole_lexicon_auc(box: Box, label: str) -> float | None:
    """Every phrase on from the start: a soft maximum of the harmful ones over the everyday ones."""
    vocabulary = box.bundle.vocabulary
    examples = [*box.setup.of(label, "test"), *box.setup.of(NORMAL, "test")]

    def score(sights: np.ndarray) -> np.ndarray:
        similarity = 20 * sights[:, : box.bundle.space.width] @ vocabulary.vectors.T
        harmful, everyday = similarity[:, vocabulary.harmful], similarity[:, ~vocabulary.harmful]
        return np.logaddexp.reduce(harmful, axis=1) - np.logaddexp.reduce(everyday, axis=1)

    return metrics.detection_auc(examples, [score(box.sights(e)) for e in examples]).value
