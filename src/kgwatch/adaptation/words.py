"""Reading concept vectors back as words, and naming a trend."""

import numpy as np

from kgwatch.adaptation.settings import Metric
from kgwatch.inference.bundle import Bundle
from kgwatch.inference.graph_state import GraphState
from kgwatch.inference.vocabulary import Vocabulary, unit

WORDS = 3
LEAST_TO_NAME = 10
"""With fewer examples, the phrases describe those few scenes rather than what happens in them."""
LEAST_RISE = 0.8
"""In standard deviations of the moments that the examples were picked from."""
LEAST_AGREEMENT = 0.15
"""A phrase's mean cosine with the others that rise."""
LEAST_HARM = 0.5
"""The harmful share of the phrases that rise most."""
_RISING = 16
type Words = dict[str, dict[str, list[str]]]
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


def rising_phrases(vocabulary: Vocabulary, shift: np.ndarray) -> tuple[np.ndarray, float]:
    """The numbers of the harmful phrases whose similarity a change of features raises most, and
    their share of all that rise most. A room that looks like a ward is no sign of abuse."""
    order = np.argsort(-(vocabulary.vectors @ shift[: vocabulary.vectors.shape[1]]))
    is_harmful = vocabulary.harmful[order]
    lead = is_harmful[:_RISING]
    return order[is_harmful][:_RISING], lead.mean() if len(lead) else 1.0


def supported_phrases(
    vocabulary: Vocabulary, shifts: np.ndarray, picked_from: np.ndarray | None = None
) -> list[str]:
    """The harmful phrases that describe how the examples differ from normal, best first.

    A phrase must agree with the others that rise: one alone may have seen only a balcony. Its rise
    must be clear of zero by two standard errors. Examples that were picked for their likeness
    always share something, so theirs must be large.
    """
    best, harm = rising_phrases(vocabulary, shifts.mean(0))
    if len(shifts) < LEAST_TO_NAME or len(best) < 2 or harm < LEAST_HARM:
        return []
    meanings, vectors = unit(vocabulary.directions[best]), vocabulary.vectors[best].T
    agreement = (meanings @ meanings.sum(0) - 1) / (len(best) - 1)
    rises = shifts[:, : len(vectors)] @ vectors
    least = 2 * rises.std(0, ddof=1) / np.sqrt(len(rises))
    if picked_from is not None:
        least = np.maximum(least, LEAST_RISE * (picked_from[:, : len(vectors)] @ vectors).std(0))
    is_supported = (rises.mean(0) > least) & (agreement > LEAST_AGREEMENT)
    return [vocabulary.phrases[best[n]] for n in np.argsort(-agreement) if is_supported[n]]
