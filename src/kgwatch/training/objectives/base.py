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
from kgwatch.progress import progress
from kgwatch.training.networks.layer import GraphNetwork
from kgwatch.training.settings import Resolved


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
    ) -> Videos:
        number = {label_key(label): index for index, label in enumerate([NORMAL, *missions])}
        lengths = np.array([example.labelled_samples().sum() for example in examples])
        # Filled video by video, and in 16 bits: all of UCF-Crime then takes 1.4 GB.
        features = torch.empty((lengths.sum(), len(normalizer.centre)), dtype=torch.bfloat16)
        runs = features.split(lengths.tolist())
        for run, example in zip(runs, progress(examples, "videos read"), strict=True):
            rows = normalizer.of_sequence(example.sequence)[example.labelled_samples()]
            run.copy_(torch.from_numpy(rows))
        return cls(
            features,
            np.cumsum(lengths) - lengths,
            lengths,
            np.array([number[label_key(example.video.label)] for example in examples]),
            np.array([example.video.site for example in examples]),
        )


class Objective(Protocol):
    network: GraphNetwork
    settings: Resolved
    optimiser: torch.optim.Optimizer

    def concepts(self) -> Tensor: ...

    def loss(self, step: int, random: np.random.Generator) -> Tensor:
        """The loss of one batch of training videos."""

    def validation_loss(self, videos: Videos) -> float: ...

    def finished_concepts(self) -> Tensor:
        """The concepts to ship, were training to stop now."""
