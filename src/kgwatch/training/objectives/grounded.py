"""Training `grounded`: concepts move away from their words only as far as the videos justify."""

import math
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from kgwatch.graph.concepts import ConceptGraph
from kgwatch.graph.lexicon import EmbedText
from kgwatch.inference.graph_state import Layout, causal_windows
from kgwatch.inference.vocabulary import AGITATION, Vocabulary, unit
from kgwatch.training.networks.grounded import GroundedNetwork
from kgwatch.training.networks.layer import GraphNetwork
from kgwatch.training.objectives.base import Videos
from kgwatch.training.settings import TrainSettings

STEPS = 80
LEARNING_RATE = 0.08
WEIGHT_DECAY = 1.0
PRIOR_VARIANCE = {"shared": 1.0, "mission": 1.0, "own": 0.3}
"""How far a coordinate may move for all taught missions, for one mission, and for one concept."""
WORD_GAIN, HARM_GAIN, AGITATION_GAIN = 18.0, 10.0, 2.0
"""A path's starting weights on its own words, on harmful phrases at large, and on motion."""
OTHER_SITES = 0.2
"""The weight of normal video from sites that have no example of a mission."""
NAMING = 0.2
"""The weight of telling missions apart, beside telling each from Normal."""
SAMPLES, TOP_SAMPLES = 32, 4
"""A video stands for at most this many of its samples, and scores as its highest few."""
_NORMAL_LEVEL = 0.9


class GroundedObjective:
    def __init__(
        self,
        graphs: Sequence[ConceptGraph],
        videos: Videos,
        text: EmbedText | None,
        vocabulary: Vocabulary,
        settings: TrainSettings,
    ) -> None:
        layout = Layout(graphs)
        self.network: GraphNetwork = GroundedNetwork(layout)
        self._videos = videos
        self._batch = settings.batch
        self._edge_weights = torch.from_numpy(layout.edge_weights(graphs))
        self._mission_of = torch.from_numpy(layout.mission_of[: layout.concepts])
        self._taught = torch.tensor([(videos.classes == m + 1).any() for m in range(len(graphs))])
        depths = torch.tensor([len(graph.levels) for graph in graphs])
        self._path_share = 1 / depths[self._mission_of, None]
        width = videos.features.shape[1]
        self._start = functional.pad(_starting_concepts(graphs, width, text, vocabulary), (0, 1))
        rows = {"shared": 1, "mission": layout.missions, "own": layout.concepts}
        self._moves = {name: nn.Parameter(torch.zeros(n, width + 1)) for name, n in rows.items()}

        self.steps = settings.steps or STEPS
        self._rate = settings.learning_rate or LEARNING_RATE
        self._decay = WEIGHT_DECAY if settings.weight_decay is None else settings.weight_decay
        self.optimiser: torch.optim.Optimizer = torch.optim.Adam(self._moves.values())
        self._weights = self._balance(videos)
        self._chances = self._weights.sum(1).double().numpy()

    def concepts(self) -> Tensor:
        moves = self._moves
        # A mission without examples keeps its words: what the others share did not carry over.
        by_mission = self._taught[:, None] * moves["shared"] + moves["mission"]
        return (self._start + by_mission[self._mission_of] + moves["own"]) * self._path_share

    def loss(self, step: int, random: np.random.Generator) -> Tensor:
        for group in self.optimiser.param_groups:
            group["lr"] = self._rate * (1 + math.cos(math.pi * step / self.steps)) / 2
        videos, weights = self._videos, self._weights
        chosen = np.arange(len(weights))
        if videos.lengths.clip(max=SAMPLES).sum() > self._batch * SAMPLES:
            chances = self._chances / self._chances.sum()
            chosen = random.choice(len(weights), self._batch, p=chances)
            weights = weights / torch.tensor(chances * self._batch).clamp_min(1e-12)[:, None]
        logits = self._video_logits(videos, chosen, random)
        fit = self._misfit(logits, videos.classes[chosen], weights[chosen].float())
        l2_penalty = sum(
            move[:, :-1].square().sum() / (2 * PRIOR_VARIANCE[name])
            for name, move in self._moves.items()
        )
        return (fit + self._decay * l2_penalty) / self._weights.sum()

    def validation_loss(self, videos: Videos) -> float:
        weights = self._balance(videos)
        logits = self._all_logits(videos)
        return float(self._misfit(logits, videos.classes, weights) / weights.sum().clamp_min(1))

    def finished_concepts(self) -> Tensor:
        """A mission without examples is set to be as quiet on normal video as the others are."""
        concepts = self.concepts().detach()
        if self._taught.all():
            return concepts
        normal = self._all_logits(self._videos)[self._videos.classes == 0]
        levels = normal.quantile(_NORMAL_LEVEL, dim=0)
        target = levels[self._taught].mean() if self._taught.any() else -1.0
        shift = torch.where(self._taught, 0.0, target - levels)
        concepts[:, -1:] += shift[self._mission_of, None] * self._path_share
        return concepts

    def _balance(self, videos: Videos) -> Tensor:
        """(videos, missions) weights under which a mission's clips and the normal ones are even."""
        weights = np.zeros((len(videos.classes), len(self._taught)), np.float32)
        for mission, column in enumerate(weights.T):
            own = videos.classes == mission + 1
            nearby = np.isin(videos.sites, videos.sites[own])
            normal = (videos.classes == 0) * np.where(nearby, 1, OTHER_SITES)
            if own.any() and normal.any():
                worth = 2 * own.sum() * normal.sum() / (own.sum() + normal.sum())
                column[:] = worth * (own / own.sum() + normal / normal.sum())
        return torch.from_numpy(weights)

    def _misfit(self, logits: Tensor, classes: np.ndarray, weights: Tensor) -> Tensor:
        truth = functional.one_hot(torch.from_numpy(classes), len(self._taught) + 1)[:, 1:].float()
        detecting = functional.binary_cross_entropy_with_logits(logits, truth, reduction="none")
        rivals = logits.masked_fill(~self._taught, -1e4)
        return (weights * (detecting - NAMING * truth * rivals.log_softmax(1))).sum()

    def _all_logits(self, videos: Videos) -> Tensor:
        batches = np.array_split(np.arange(len(videos.classes)), -(-len(videos.classes) // 256))
        random = np.random.default_rng(0)
        with torch.no_grad():
            return torch.cat([self._video_logits(videos, batch, random) for batch in batches])

    def _video_logits(
        self, videos: Videos, chosen: np.ndarray, random: np.random.Generator
    ) -> Tensor:
        """(videos, missions), from samples spread evenly over each video."""
        lengths = videos.lengths[chosen, None]
        counts = lengths.clip(max=SAMPLES)
        slots = np.arange(counts.max())
        used = slots < counts
        offsets = (slots * lengths + random.integers(lengths)) // counts
        rows = (videos.starts[chosen, None] + offsets)[used]
        windows = torch.from_numpy(causal_windows(counts[:, 0].tolist(), self.network.window))
        logits = self.network(videos.features[rows], windows, self.concepts(), self._edge_weights)[
            :, 1:
        ]
        by_video = logits.new_full((*used.shape, logits.shape[1]), -1e4)
        by_video[torch.from_numpy(used)] = logits
        top = by_video.topk(min(TOP_SAMPLES, len(slots)), dim=1).values
        counted = torch.from_numpy(used[:, :TOP_SAMPLES, None])
        return (top * counted).sum(1) / counted.sum(1)


def _starting_concepts(
    graphs: Sequence[ConceptGraph], width: int, text: EmbedText | None, vocabulary: Vocabulary
) -> Tensor:
    names = [name for graph in graphs for name in graph.concepts]
    if text is None:
        return torch.randn(len(names), width) * 0.1
    appearance = WORD_GAIN * unit(text(names) - vocabulary.centre) + HARM_GAIN * vocabulary.harm()
    motion = np.tile(AGITATION_GAIN * AGITATION, (len(names), 1))
    return torch.from_numpy(np.concatenate([appearance, motion], axis=1))
