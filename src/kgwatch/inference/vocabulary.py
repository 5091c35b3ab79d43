"""Phrases as directions among a model's features."""

from dataclasses import dataclass

import numpy as np

from kgwatch.graph.lexicon import EmbedText, load_lexicon


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12)


@dataclass(frozen=True)
class Vocabulary:
    """The lexicon in the joint space. It is empty where there is no text tower."""

    phrases: tuple[str, ...]
    harmful: np.ndarray
    vectors: np.ndarray
    """(phrases, width) unit vectors, centred on the lexicon's mean."""
    centre: np.ndarray

    @classmethod
    def embed(cls, text: EmbedText | None, width: int) -> "Vocabulary":
        if text is None:
            nothing = np.zeros((0, width), np.float32)
            return cls((), np.zeros(0, bool), nothing, np.zeros(width, np.float32))
        lexicon = load_lexicon()
        phrases = tuple(phrase.text for phrase in lexicon)
        vectors = text(phrases)
        harmful = np.array([phrase.harmful for phrase in lexicon])
        return cls(phrases, harmful, unit(vectors - vectors.mean(0)), vectors.mean(0))

    def harm(self) -> np.ndarray:
        """The unit direction from everyday phrases to harmful ones."""
        return unit(self.vectors[self.harmful].mean(0) - self.vectors[~self.harmful].mean(0))

    def arrays(self) -> dict[str, np.ndarray]:
        return vars(self) | {"phrases": np.array(self.phrases, str)}

    @classmethod
    def from_arrays(cls, arrays: dict[str, np.ndarray]) -> "Vocabulary":
        phrases = tuple(arrays["phrases"].tolist())
        return cls(phrases, arrays["harmful"], arrays["vectors"], arrays["centre"])
