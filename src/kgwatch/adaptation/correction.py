"""Altering concepts so that events which an operator dismissed stop raising alerts."""

from dataclasses import replace

import numpy as np

from kgwatch.adaptation.probe import Probe
from kgwatch.inference.detector import overall_logit
from kgwatch.inference.graph_state import GraphState

_STEPS = 3
_MARGIN = 0.25  # in logits below the threshold


def correct(probe: Probe, graph_state: GraphState, dismissed: np.ndarray) -> GraphState | None:
    """Gradient steps on the directions of concepts, or None if no dismissed clip still alerts.

    Each step is the shortest that would remove the excess if the network were linear.
    """
    threshold = np.clip(probe.bundle.threshold, 1e-9, 1 - 1e-9)
    limit = np.log(threshold / (1 - threshold))
    corrected = None
    for _ in range(_STEPS if len(dismissed) else 0):
        current = corrected or graph_state
        logits = probe.mean_features(current, dismissed)
        overall = overall_logit(logits)
        if (overall <= limit).all():
            break
        excess = np.maximum(overall - limit + _MARGIN, 0)
        gradients = np.exp(logits - overall[:, None]) * excess[:, None]
        gradient = probe.gradient(current, dismissed, gradients)
        gradient[:, -1] = 0  # a lower bias would silence every event alike
        step = np.square(excess).sum() / (np.square(gradient).sum() + 1e-9)
        corrected = replace(current, concepts=(current.concepts - step * gradient).astype("f4"))
    return corrected
