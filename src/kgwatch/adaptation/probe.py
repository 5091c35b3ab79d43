"""Running a bundle's network for the adapter, and counting what that costs."""

import numpy as np

from kgwatch.inference.bundle import GRADIENT_SAMPLES, Bundle
from kgwatch.inference.detector import overall_logit, run_logits
from kgwatch.inference.graph_state import GraphState
from kgwatch.inference.reference import Runs


class Probe:
    """A still is a clip's mean features, scored as if it filled the whole window."""

    def __init__(self, bundle: Bundle) -> None:
        self.bundle = bundle
        self.flops = 0
        graph_state = bundle.graph_state
        after_evidence = 2 * len(graph_state.edge_weights) + 8 * bundle.window * len(
            graph_state.graphs
        )
        self._per_sample = 2 * graph_state.concepts.size + after_evidence

    def mean_features(self, graph_state: GraphState, mean_features: np.ndarray) -> np.ndarray:
        """(clips, 1 + missions) logits."""
        return self._logits(graph_state, mean_features, [1] * len(mean_features))

    def runs(self, graph_state: GraphState, runs: Runs) -> np.ndarray:
        """The overall logit of each sample."""
        return overall_logit(self._logits(graph_state, runs.features, runs.lengths.tolist()))

    def gradient(
        self, graph_state: GraphState, mean_features: np.ndarray, gradients: np.ndarray
    ) -> np.ndarray:
        """`gradients` is a loss's gradient in each logit of each still."""
        total = np.zeros_like(graph_state.concepts)
        for start in range(0, len(mean_features), GRADIENT_SAMPLES):
            part = slice(start, start + GRADIENT_SAMPLES)
            windows = np.arange(len(mean_features[part]))[:, None].repeat(
                self.bundle.window, axis=1
            )
            total += self.bundle.gradient(
                mean_features[part], windows, graph_state, gradients[part]
            )
            self.flops += 2 * GRADIENT_SAMPLES * self._per_sample
        return total

    def product(self, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        result = left @ right
        self.flops += 2 * result.size * len(right)
        return result

    def _logits(
        self, graph_state: GraphState, features: np.ndarray, lengths: list[int]
    ) -> np.ndarray:
        self.flops += len(features) * self._per_sample
        return run_logits(self.bundle.forward, self.bundle.window, graph_state, features, lengths)
