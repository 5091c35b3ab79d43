"""The `grounded` network: a soft OR over the graph's paths, each the AND of its concepts."""

import torch
from torch import Tensor, nn

from kgwatch.inference.graph_state import Layout
from kgwatch.training.networks.layer import GraphNetwork

_EVIDENCE_LIMIT = 12.0  # keeps the product along a path of six concepts within float32
_MEMORY_SAMPLES = 2.0
_SALIENCE = 0.25
"""A strong sample outweighs the idle ones before it. It is not trained: on short clips that are
all event it would turn negative, and an alert after a still spell would come seconds late."""


class GroundedNetwork(GraphNetwork):
    """A concept is a direction among features, followed by a bias.

    A node's state starts as the odds that its concept is in view. Passing products down the levels
    leaves the mean odds of all paths in the embedding node. One head of attention then weighs the
    recent samples by age and by strength. Nothing here belongs to one mission.
    """

    window = 6
    recency: Tensor

    def __init__(self, layout: Layout) -> None:
        super().__init__(layout)
        self.register_buffer("recency", torch.arange(1.0 - self.window, 1.0) / _MEMORY_SAMPLES)

    def forward(
        self, features: Tensor, windows: Tensor, concepts: Tensor, edge_weights: Tensor
    ) -> Tensor:
        directions, biases = concepts.split([concepts.shape[1] - 1, 1], dim=1)
        evidence = directions @ features.T + biases
        odds = torch.exp(_EVIDENCE_LIMIT * torch.tanh(evidence / _EVIDENCE_LIMIT))
        states = torch.cat([odds, torch.ones_like(odds[:1]).expand(2 * self.missions, -1)])
        for conv, shares in zip(self.convs, edge_weights.split(self.edge_counts), strict=True):
            states = conv(states, shares)
        samples = states.split([len(states) - self.missions, self.missions])[1].log().T
        recent = samples.index_select(0, windows.flatten()).view(-1, self.window, self.missions)
        attention = torch.softmax(self.recency[:, None] + _SALIENCE * recent, dim=1)
        return nn.functional.pad((attention * recent).sum(dim=1), (1, 0))
