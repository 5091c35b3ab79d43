"""Training `paper`, with the published settings and MissionGNN's loss."""

from collections.abc import Iterable, Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from kgwatch.graph.concepts import ConceptGraph
from kgwatch.graph.lexicon import EmbedText
from kgwatch.inference.graph_state import Layout, causal_windows
from kgwatch.training.networks.layer import GraphNetwork
from kgwatch.training.networks.paper import PaperNetwork
from kgwatch.training.objectives.base import Videos
from kgwatch.training.settings import TrainSettings

STEPS = 3000
LEARNING_RATE = 1e-5
WEIGHT_DECAY = 1.0
SPARSITY = SMOOTHNESS = 0.001
THRESHOLD_DECAY = 0.9999
_RUN = 8  # a batch is made of runs of neighbouring frames, which the smoothness term needs


class PaperObjective:
    """Concepts stay as the text tower gave them, or as seeded vectors where there is none."""

    def __init__(
        self,
        graphs: Sequence[ConceptGraph],
        videos: Videos,
        text: EmbedText | None,
        settings: TrainSettings,
    ) -> None:
        layout, width = Layout(graphs), videos.features.shape[1]
        self.network: GraphNetwork = PaperNetwork(layout, width)
        names = [name for graph in graphs for name in graph.concepts]
        seeded = functional.normalize(torch.randn(len(names), width))
        self._concepts = torch.from_numpy(text(names)) if text else seeded
        self._edge_weights = torch.from_numpy(layout.edge_weights(graphs))
        self._videos = videos
        self._batch = settings.batch
        self.settings = settings.with_defaults(STEPS, LEARNING_RATE, WEIGHT_DECAY)
        self.optimiser = optimiser(self.network.parameters(), settings)

    def concepts(self) -> Tensor:
        return self._concepts

    def finished_concepts(self) -> Tensor:
        return self._concepts

    def loss(self, step: int, random: np.random.Generator) -> Tensor:
        videos = self._videos
        chosen = random.integers(len(videos.classes), size=self._batch)
        logits, run_of = self._decide(videos, chosen, self._batch, random)
        anomaly = 1 - logits.softmax(1)[:, 0]
        classes = torch.from_numpy(videos.classes[chosen][run_of])
        classes = torch.where(anomaly <= 1 - THRESHOLD_DECAY**step, 0, classes)
        changes = anomaly.diff()[torch.from_numpy(np.diff(run_of) == 0)]
        return (
            balanced_cross_entropy(logits, classes)
            + SPARSITY * anomaly.mean()
            + SMOOTHNESS * changes.square().sum() / max(1, len(changes))
        )

    def validation_loss(self, videos: Videos) -> float:
        chosen = np.random.default_rng(0).permutation(len(videos.classes))[:512]
        logits, run_of = self._decide(videos, chosen, len(chosen) * _RUN, np.random.default_rng(0))
        classes = torch.from_numpy(videos.classes[chosen][run_of])
        return float(balanced_cross_entropy(logits, classes))

    def _decide(
        self, videos: Videos, chosen: np.ndarray, frames: int, random: np.random.Generator
    ) -> tuple[Tensor, np.ndarray]:
        """Logits for at most `frames` frames, in a run from each video, and each frame's run."""
        lengths = videos.lengths[chosen]
        counts = lengths.clip(max=_RUN)
        firsts = videos.starts[chosen] + random.integers(lengths - counts + 1)
        run_of = np.repeat(np.arange(len(chosen)), counts)[:frames]
        within = causal_windows(counts, _RUN)[:frames]
        rows = firsts[run_of] + within[:, -1] - within[:, 0]
        history = rows[:, None] + np.arange(1 - self.network.window, 1)
        needed, windows = np.unique(
            np.maximum(history, videos.starts[chosen][run_of, None]), return_inverse=True
        )
        features = videos.features[needed].float()
        return self.network(
            features, torch.from_numpy(windows), self._concepts, self._edge_weights
        ), run_of


def balanced_cross_entropy(logits: Tensor, classes: Tensor) -> Tensor:
    counts = classes.bincount(minlength=logits.shape[1])
    return functional.cross_entropy(logits, classes, weight=1 / counts.clamp_min(1))


def optimiser(parameters: Iterable[Tensor], settings: TrainSettings) -> torch.optim.Optimizer:
    """The published betas and epsilon are AdamW's defaults."""
    decay = WEIGHT_DECAY if settings.weight_decay is None else settings.weight_decay
    rate = settings.learning_rate or LEARNING_RATE
    return torch.optim.AdamW(parameters, lr=rate, weight_decay=decay, fused=True)
