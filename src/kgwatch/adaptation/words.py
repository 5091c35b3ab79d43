"""Reading concept vectors back as words, and naming a trend."""

import numpy as np

from kgwatch.adaptation.settings import Metric
from kgwatch.inference.bundle import Bundle
from kgwatch.inference.graph_state import GraphState
from kgwatch.inference.vocabulary import Vocabulary, unit

WORDS = 3
LEAST_TO_NAME = 10
"""With fewer examples, the phrases describe those few scenes rather than what happens in them."""
LEAST_RISE = 1.0
"""In standard deviations of the moments that the examples were picked from."""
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
    appearance = np.array(list(graph_state.vectors.values()))[:, : bundle.spec.width]
    if bundle.method == "paper":
        appearance = appearance - vocabulary.centre
    found = nearest(appearance, vocabulary.vectors, metric, WORDS)
    words: Words = {mission: {} for mission in graph_state.missions}
    for (mission, name), rows in zip(graph_state.vectors, found, strict=True):
        words[mission][name] = [vocabulary.phrases[row] for row in rows]
    return words


def supported_phrases(
    vocabulary: Vocabulary, shifts: np.ndarray, picked_from: np.ndarray | None = None
) -> list[str]:
    """The harmful phrases that describe how the examples differ from normal, best first.

    A phrase's rise in similarity must be clear of zero by two standard errors, and greater than
    that of any everyday phrase: a room that looks like a ward is no sign of a patient's abuse.
    Examples that were picked for their likeness always share something, so theirs must be large.
    """
    if len(shifts) < LEAST_TO_NAME:
        return []
    width = vocabulary.vectors.shape[1]
    appearance = shifts[:, :width]
    order = vocabulary.by_rise(shifts.mean(0))
    best = order[np.logical_and.accumulate(vocabulary.harmful[order])]
    rises = appearance @ vocabulary.vectors[best].T
    is_clear = rises.mean(0) > 2 * rises.std(0, ddof=1) / np.sqrt(len(rises))
    if picked_from is not None:
        spreads = (picked_from[:, :width] @ vocabulary.vectors[best].T).std(0)
        is_clear &= rises.mean(0) > LEAST_RISE * spreads
    return [vocabulary.phrases[row] for row in best[is_clear]]
