"""What the training loop needs from a method, and the videos that it learns from."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
import torch
from torch import Tensor

from kgwatch.data.dataset import NORMAL, Example
from kgwatch.data.labels import label_key
from kgwatch.inference.normalizer import FeatureNormalizer
from kgwatch.training.networks.layer import GraphNetwork


@dataclass(frozen=True)
class Videos:
    """The features of several videos, end to end."""

    features: Tensor
    starts: np.ndarray
    lengths: np.ndarray
    classes: np.ndarray
    """0 for Normal, then the missions from 1."""
    sites: np.ndarray

    @classmethod
    def of(
        cls, examples: Sequence[Example], missions: Sequence[str], normalizer: FeatureNormalizer
    ) -> "Videos":
        number = {label_key(label): index for index, label in enumerate([NORMAL, *missions])}
        runs = [normalizer.of_sequence(e.sequence)[e.labelled_samples()] for e in examples]
        lengths = np.array([len(run) for run in runs])
        return cls(
            torch.from_numpy(np.concatenate(runs)),
            np.cumsum(lengths) - lengths,
            lengths,
            np.array([number[label_key(example.video.label)] for example in examples]),
            np.array([example.video.site for example in examples]),
        )


class Objective(Protocol):
    network: GraphNetwork
    steps: int
    optimiser: torch.optim.Optimizer

    def concepts(self) -> Tensor: ...

    def loss(self, step: int, random: np.random.Generator) -> Tensor:
        """The loss of one batch of training videos."""

    def validation_loss(self, videos: Videos) -> float: ...

    def finished_concepts(self) -> Tensor:
        """The concepts to ship, were training to stop now."""
