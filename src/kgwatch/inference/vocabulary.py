"""Phrases as directions among a model's features."""

from dataclasses import asdict, dataclass
from functools import cached_property

import numpy as np

from kgwatch.graph.lexicon import EmbedText, load_lexicon

TEMPERATURE = 0.014
SHRINKAGE = 0.004
"""What is added to the covariance of the everyday phrases, as a share of their total variance."""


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
    def embed(cls, text: EmbedText | None, width: int) -> Vocabulary:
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

    def off_common(self) -> np.ndarray:
        """Every text shares the lexicon's mean, and every picture lies at some offset along it."""
        common = unit(self.centre)
        return np.eye(len(common)) - np.outer(common, common)

    def whitening(self, everyday: np.ndarray) -> np.ndarray:
        """Damps what these phrases vary in, such as the place: "cars colliding" loses its road."""
        covariance = np.cov(everyday.T)
        shrunk = covariance / covariance.trace() + SHRINKAGE * np.eye(len(covariance))
        return np.linalg.inv(shrunk) @ self.off_common()

    @cached_property
    def directions(self) -> np.ndarray:
        """Each phrase as a concept, in logits."""
        return unit(self.vectors @ self.whitening(self.vectors[~self.harmful])) / TEMPERATURE

    def arrays(self) -> dict[str, np.ndarray]:
        return asdict(self) | {"phrases": np.array(self.phrases, str)}

    @classmethod
    def from_arrays(cls, arrays: dict[str, np.ndarray]) -> Vocabulary:
        phrases = tuple(arrays["phrases"].tolist())
        return cls(phrases, arrays["harmful"], arrays["vectors"], arrays["centre"])
