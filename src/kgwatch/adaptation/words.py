"""Reading concept vectors back as words."""

import numpy as np

from kgwatch.adaptation.settings import Metric
from kgwatch.inference.bundle import Bundle
from kgwatch.inference.graph_state import GraphState
from kgwatch.inference.vocabulary import unit

WORDS = 3
Words = dict[str, dict[str, list[str]]]
"""By mission and concept, the nearest words first."""


def nearest(queries: np.ndarray, entries: np.ndarray, metric: Metric, count: int) -> np.ndarray:
    """(queries, count) row numbers of `entries`, nearest first."""
    closeness = queries @ (unit(entries) if metric == "cosine" else entries).T
    if metric == "euclidean":
        closeness = closeness - np.einsum("ij,ij->i", entries, entries) / 2
    return np.argsort(-closeness, axis=1, kind="stable")[:, :count]


def words_of(bundle: Bundle, graph_state: GraphState, metric: Metric = "euclidean") -> Words:
    """The lexicon's phrases nearest to each concept. Features without a text tower have none."""
    vocabulary = bundle.vocabulary
    appearance = graph_state.concepts[:, : bundle.spec.width]
    if bundle.method == "paper":
        appearance = appearance - vocabulary.centre
    rows = iter(nearest(appearance, vocabulary.vectors, metric, WORDS))
    return {
        graph.mission: {
            name: [vocabulary.phrases[row] for row in next(rows)] for name in graph.concepts
        }
        for graph in graph_state.graphs
    }
