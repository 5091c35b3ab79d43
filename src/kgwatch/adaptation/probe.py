"""Running a bundle's network for the adapter, and counting what that costs."""

import numpy as np

from kgwatch.bundle.bundle import GRADIENT_SAMPLES, Bundle
from kgwatch.bundle.detector import overall_logit, run_logits
from kgwatch.bundle.knowledge import Knowledge
from kgwatch.bundle.reference import Runs


class Probe:
    """A still is a clip's mean sight, scored as if it filled the whole window."""

    def __init__(self, bundle: Bundle) -> None:
        self.bundle = bundle
        self.flops = 0
        knowledge = bundle.knowledge
        after_evidence = 2 * len(knowledge.wiring) + 8 * bundle.window * len(knowledge.graphs)
        self._per_sample = 2 * knowledge.concepts.size + after_evidence

    def stills(self, knowledge: Knowledge, stills: np.ndarray) -> np.ndarray:
        """(stills, 1 + missions) logits."""
        return self._logits(knowledge, stills, [1] * len(stills))

    def runs(self, knowledge: Knowledge, runs: Runs) -> np.ndarray:
        """The overall logit of each sample."""
        return overall_logit(self._logits(knowledge, runs.sights, runs.lengths.tolist()))

    def gradient(self, knowledge: Knowledge, stills: np.ndarray, slopes: np.ndarray) -> np.ndarray:
        """`slopes` is a loss's slope in each logit of each still."""
        total = np.zeros_like(knowledge.concepts)
        for start in range(0, len(stills), GRADIENT_SAMPLES):
            part = slice(start, start + GRADIENT_SAMPLES)
            windows = np.arange(len(stills[part]))[:, None].repeat(self.bundle.window, axis=1)
            total += self.bundle.gradient(stills[part], windows, knowledge, slopes[part])
            self.flops += 2 * GRADIENT_SAMPLES * self._per_sample
        return total

    def product(self, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        result = left @ right
        self.flops += 2 * result.size * len(right)
        return result

    def _logits(self, knowledge: Knowledge, sights: np.ndarray, lengths: list[int]) -> np.ndarray:
        self.flops += len(sights) * self._per_sample
        return run_logits(self.bundle.forward, self.bundle.window, knowledge, sights, lengths)
