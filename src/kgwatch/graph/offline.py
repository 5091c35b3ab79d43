"""Graphs without an LLM: the model-written ones that ship, or the lexicon's nearest phrases."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import numpy as np

from kgwatch.data.labels import label_key
from kgwatch.graph.concepts import ConceptGraph, concept_key, mission_words
from kgwatch.graph.lexicon import EmbedText, load_lexicon
from kgwatch.graph.storage import load_graph

_FOLDER = Path(__file__).with_name("missions")


def bundled_graph(mission: str) -> ConceptGraph | None:
    """The graph that ships for `mission`, under the caller's spelling of the name."""
    for path in _FOLDER.glob("*.yaml"):
        if label_key(path.stem) == label_key(mission):
            return replace(load_graph(path), mission=mission)
    return None


def lexicon_graph(
    mission: str, depth: int, width: int, embed_text: EmbedText | None
) -> ConceptGraph:
    """Levels narrow from `width` to half of it, and come nearer to the mission as they do.

    The last holds the mission's own words, which may say what no phrase of the lexicon does.
    Without a text tower, phrases are compared by their spelling.
    """
    words = mission_words(mission)
    phrases = (phrase.text for phrase in load_lexicon())
    names = [words, *(text for text in phrases if concept_key(text) != concept_key(words))]
    vectors = (embed_text or _spelling_vectors)(names)
    vectors = vectors - vectors[1:].mean(axis=0)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)

    nearness = vectors[1:] @ vectors[0]
    ranked = np.append(0, 1 + np.argsort(-nearness, kind="stable"))
    widths = np.ceil(np.linspace(width, width / 2, depth)).astype(int)
    levels = np.split(ranked, np.cumsum(widths[::-1]))[:depth][::-1]

    edges: list[tuple[int, int]] = []
    for parents, children in pairwise(levels):
        similarity = vectors[parents] @ vectors[children].T
        edges += zip(parents, children[similarity.argmax(axis=1)], strict=True)
        edges += zip(parents[similarity.argmax(axis=0)], children, strict=True)
    return ConceptGraph(
        mission,
        tuple(tuple(names[index] for index in level) for level in levels),
        tuple((names[parent], names[child]) for parent, child in edges),
    )


def _spelling_vectors(texts: Sequence[str]) -> np.ndarray:
    from sklearn.feature_extraction.text import TfidfVectorizer

    return TfidfVectorizer(analyzer="char_wb", ngram_range=(4, 4)).fit_transform(texts).toarray()
