"""Graphs without an LLM: the model-written ones that ship, or the lexicon's nearest phrases."""

import logging
import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import numpy as np

from kgwatch.data.labels import label_key
from kgwatch.graph.concepts import MAX_NAME_LENGTH, ConceptGraph, concept_key, mission_words, quoted
from kgwatch.graph.lexicon import EmbedText, Phrase, load_lexicon
from kgwatch.graph.storage import load_graph

log = logging.getLogger(__name__)

_FOLDER = Path(__file__).with_name("missions")
_NEAR, _VERY_NEAR = 0.45, 0.65  # cosines, once the lexicon's mean is taken off
_EMPTY_WORDS = frozenset(
    ["a", "an", "the", "of", "in", "on", "at", "to", "person", "people", "someone", "somebody"]
)
_REWORDINGS = (
    "close view of {}",
    "{} seen from above",
    "clear view of {}",
    "signs of {}",
    "{} nearby",
)


def bundled_graph(mission: str) -> ConceptGraph | None:
    """The graph that ships for `mission`, under the caller's spelling of the name."""
    for path in _FOLDER.glob("*.yaml"):
        if label_key(path.stem) == label_key(mission):
            return replace(load_graph(path), mission=mission)
    return None


def lexicon_graph(
    mission: str, depth: int, width: int, embed_text: EmbedText | None
) -> ConceptGraph:
    """Every path ends in the mission's own words, and the phrases that fit them fill the levels
    before, the nearest last. Where too few fit, rewordings of the mission stand in.

    Without a text tower, phrases are compared by their spelling.
    """
    words, lexicon = mission_words(mission), load_lexicon()
    rewordings = [form.format(words[: MAX_NAME_LENGTH - 20]) for form in _REWORDINGS]
    names = [*(phrase.text for phrase in lexicon), words, *rewordings]
    own = len(lexicon)
    vectors = (embed_text or _spelling_vectors)(names)
    vectors = vectors - vectors[:own].mean(axis=0)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)

    nearness = vectors[:own] @ vectors[own]
    taken = set(map(concept_key, names[own:]))
    fitting = [
        index
        for index in np.argsort(-nearness, kind="stable").tolist()
        if _fits(lexicon[index], words, nearness[index]) and concept_key(names[index]) not in taken
    ]
    if not fitting:
        log.warning(
            "  warning: the lexicon has nothing close to %s, so its graph holds only its own words."
            " Write a graph of what a camera would see, or let an LLM write one",
            quoted(mission),
        )
    chosen = [*fitting, *range(own + 1, len(names))][: max(len(fitting), depth - 1)]
    earlier = np.array_split(chosen[: width * (depth - 1)], depth - 1) if depth > 1 else []
    levels = [*reversed(earlier), np.array([own])]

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


def _fits(phrase: Phrase, words: str, nearness: float) -> bool:
    """A text tower finds "squirrel on a fence" near "climbing a fence". So a phrase must also hold
    the mission's words, unless it is harmful and very near."""
    if _stems(words) <= _stems(phrase.text):
        return nearness >= _NEAR
    return phrase.harmful and nearness >= _VERY_NEAR


def _stems(text: str) -> set[str]:
    words = set(re.findall(r"\w+", text.casefold())) - _EMPTY_WORDS
    return {
        re.sub(r"(.)\1$", r"\1", re.sub(r"(?<=...)(ing|ed|es|e|s)$", "", word)) for word in words
    }


def _spelling_vectors(texts: Sequence[str]) -> np.ndarray:
    from sklearn.feature_extraction.text import TfidfVectorizer

    return TfidfVectorizer(analyzer="char_wb", ngram_range=(4, 4)).fit_transform(texts).toarray()
