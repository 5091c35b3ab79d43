"""Tracing a score to the path of concepts that carried it."""

import numpy as np

from kgwatch.bundle.bundle import Bundle
from kgwatch.bundle.knowledge import Knowledge


def concept_path(
    bundle: Bundle, knowledge: Knowledge, mission: int, window: np.ndarray
) -> list[str]:
    """The connected path whose concepts bear the most of a mission's score for one window."""
    graph = knowledge.graphs[mission]
    shares = dict(zip(graph.concepts, _shares(bundle, knowledge, mission, window), strict=True))
    best: dict[str, tuple[float, list[str]]] = {}
    for name in graph.concepts:
        total, path = max((best[parent] for parent in graph.parents_of(name)), default=(0.0, []))
        best[name] = total + shares[name], [*path, name]
    return max(best[name] for name in graph.levels[-1])[1]


def _shares(bundle: Bundle, knowledge: Knowledge, mission: int, window: np.ndarray) -> np.ndarray:
    rows, windows = knowledge.layout.rows[mission], np.arange(len(window))[None]
    if bundle.adapts_on_edge:
        # The slope in a concept's bias is the share of all paths' odds that passes through it.
        slopes = np.eye(1 + len(knowledge.graphs))[None, 1 + mission]
        return bundle.gradient(window, windows, knowledge, slopes)[rows, -1]

    def margin_without(row: int) -> float:
        concepts = knowledge.concepts.copy()
        concepts[row] = 0
        logits = bundle.forward(window, windows, concepts, knowledge.wiring)[0]
        return logits[1 + mission] - logits[0]

    return -np.array([margin_without(row) for row in range(rows.start, rows.stop)])
