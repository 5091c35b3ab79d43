"""Training `grounded`: concepts move away from their words only as far as the videos justify."""

import math
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from kgwatch.graph.concepts import ConceptGraph
from kgwatch.inference.graph_state import Layout, causal_windows
from kgwatch.training.networks.grounded import GroundedNetwork
from kgwatch.training.networks.layer import GraphNetwork
from kgwatch.training.objectives.base import Videos
from kgwatch.training.settings import TrainSettings
from kgwatch.training.words import WordModel

LEAST_STEPS, EPOCHS = 80, 8
LEARNING_RATE = 0.08
WEIGHT_DECAY = 1.0
PRIOR_VARIANCE = {"shared": 0.5, "mission": 1.5, "own": 0.3}
"""How far a coordinate may move for all taught missions, for one mission, and for one concept."""
NAMING = 0.2
"""Without words: the weight of telling missions apart, beside telling each from Normal."""
SAMPLES, TOP_SAMPLES = 32, 4
"""In a step, a video stands for at most this many of its samples, and scores as its highest few."""
_NORMAL_LEVEL = 0.9


def path_shares(graphs: Sequence[ConceptGraph]) -> np.ndarray:
    """(concepts, 1): each concept's share of a path through its graph."""
    return np.array([[1 / len(g.levels)] for g in graphs for _ in g.concepts], np.float32)


class GroundedObjective:
    """With words, training only reorders videos within a site, and each mission keeps the level
    that its words give it on normal video. Otherwise a mission would learn to know its own site,
    and alert on any other site that looks like it. Without words, concepts start at random."""

    def __init__(
        self,
        graphs: Sequence[ConceptGraph],
        videos: Videos,
        words: WordModel | None,
        settings: TrainSettings,
    ) -> None:
        layout, width = Layout(graphs), videos.features.shape[1]
        self.network: GraphNetwork = GroundedNetwork(layout)
        steps = max(LEAST_STEPS, EPOCHS * len(videos.features) // (settings.batch * SAMPLES))
        self.settings = settings.with_defaults(steps, LEARNING_RATE, WEIGHT_DECAY)
        self._videos, self._has_words = videos, words is not None
        self._edge_weights = torch.from_numpy(layout.edge_weights(graphs))
        self._mission_of = torch.from_numpy(layout.mission_of[: layout.concepts])
        self._taught = torch.tensor([(videos.classes == m + 1).any() for m in range(len(graphs))])
        self._path_share = torch.from_numpy(path_shares(graphs))
        at_random = functional.pad(torch.randn(layout.concepts, width) * 0.1, (0, 1))
        self._start = torch.from_numpy(words.paths) if words else at_random
        rows = {"shared": 1, "mission": layout.missions, "own": layout.concepts}
        self._moves = {name: nn.Parameter(torch.zeros(n, width + 1)) for name, n in rows.items()}
        self.optimiser: torch.optim.Optimizer = torch.optim.Adam(self._moves.values())
        self._weights = self._balance(videos)
        self._chances = self._weights.sum(1).double().numpy()
        self._levels_of_words = self._normal_levels()

    def concepts(self) -> Tensor:
        moves = self._moves
        # A mission without examples keeps its words: what the others share did not carry over.
        by_mission = self._taught[:, None] * moves["shared"] + moves["mission"]
        return (self._start + by_mission[self._mission_of] + moves["own"]) * self._path_share

    def loss(self, step: int, random: np.random.Generator) -> Tensor:
        settings, videos, weights = self.settings, self._videos, self._weights
        for group in self.optimiser.param_groups:
            group["lr"] = (
                settings.learning_rate * (1 + math.cos(math.pi * step / settings.steps)) / 2
            )
        chosen = np.arange(len(weights))
        if videos.lengths.clip(max=SAMPLES).sum() > settings.batch * SAMPLES:
            chances = self._chances / self._chances.sum()
            chosen = random.choice(len(weights), settings.batch, p=chances)
            weights = weights / torch.tensor(chances * settings.batch).clamp_min(1e-12)[:, None]
        logits = self._video_logits(videos, chosen, random)
        fit = self._misfit(logits, videos, chosen, weights[chosen].float())
        l2_penalty = sum(
            move[:, :-1].square().sum() / (2 * PRIOR_VARIANCE[name])
            for name, move in self._moves.items()
        )
        return (fit + settings.weight_decay * l2_penalty) / self._weights.sum()

    def validation_loss(self, videos: Videos) -> float:
        weights, every = self._balance(videos), np.arange(len(videos.classes))
        fit = self._misfit(self._all_logits(videos), videos, every, weights)
        return float(fit / weights.sum().clamp_min(1))

    def finished_concepts(self) -> Tensor:
        concepts, levels = self.concepts().detach(), self._normal_levels()
        if self._has_words:
            wanted = self._levels_of_words
        else:  # A mission without examples is set to be as quiet as the others.
            wanted = torch.where(self._taught, levels, levels[self._taught].mean())
        concepts[:, -1:] += (wanted - levels)[self._mission_of, None] * self._path_share
        return concepts

    def _normal_levels(self) -> Tensor:
        normal = self._all_logits(self._videos)[self._videos.classes == 0]
        return normal.quantile(_NORMAL_LEVEL, dim=0)

    def _sites(self, videos: Videos) -> np.ndarray:
        """A number for each video. They are told apart only if each class has normal video near."""
        normal = videos.classes == 0
        has_normal = np.isin(videos.sites, videos.sites[normal])
        if self._has_words and set(videos.classes[has_normal]) == set(videos.classes):
            return np.unique(videos.sites, return_inverse=True)[1]
        return np.zeros(len(normal), int)

    def _balance(self, videos: Videos) -> Tensor:
        """(videos, missions) weights that even out a mission and Normal within each site."""
        weights = np.zeros((len(videos.classes), len(self._taught)), np.float32)
        sites = self._sites(videos)
        for mission, column in enumerate(weights.T):
            own, normal = videos.classes == mission + 1, videos.classes == 0
            owns, normals = (np.bincount(sites, kind)[sites] for kind in (own, normal))
            column[:] = 2 * (own * normals + normal * owns) / np.maximum(owns + normals, 1)
        return torch.from_numpy(weights)

    def _misfit(
        self, logits: Tensor, videos: Videos, chosen: np.ndarray, weights: Tensor
    ) -> Tensor:
        classes = torch.from_numpy(videos.classes[chosen])
        truth = functional.one_hot(classes, len(self._taught) + 1)[:, 1:].float()
        if self._has_words:
            sites = functional.one_hot(torch.from_numpy(self._sites(videos)[chosen])).float()
            means = sites.T @ (weights * logits) / (sites.T @ weights).clamp_min(1e-9)
            logits, naming = logits - sites @ means, torch.zeros(())
        else:
            naming = NAMING * truth * logits.masked_fill(~self._taught, -1e4).log_softmax(1)
        detecting = functional.binary_cross_entropy_with_logits(logits, truth, reduction="none")
        return (weights * (detecting - naming)).sum()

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
        logits = self.network(
            videos.features[rows].float(), windows, self.concepts(), self._edge_weights
        )[:, 1:]
        by_video = logits.new_full((*used.shape, logits.shape[1]), -1e4)
        by_video[torch.from_numpy(used)] = logits
        top = by_video.topk(min(TOP_SAMPLES, len(slots)), dim=1).values
        counted = torch.from_numpy(used[:, :TOP_SAMPLES, None])
        return (top * counted).sum(1) / counted.sum(1)
