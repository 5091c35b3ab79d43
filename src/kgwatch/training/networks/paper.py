"""The `paper` network: Eq. 1 to 5, arranged so that nothing is computed twice."""

import math
from typing import cast

import torch
from torch import Tensor, nn
from torch.nn import functional

from kgwatch.inference.graph_state import Layout
from kgwatch.training.networks.layer import GraphNetwork

NODE_WIDTH = 8
TEMPORAL_WIDTH = 128
HEADS = 8


class MissionDense(nn.Module):
    """Eq. 1, with weights of its own for each mission."""

    def __init__(self, missions: int, inputs: int) -> None:
        super().__init__()
        bound = inputs**-0.5
        self.weight = nn.Parameter(
            torch.empty(missions, NODE_WIDTH, inputs).uniform_(-bound, bound)
        )
        self.bias = nn.Parameter(torch.empty(missions, NODE_WIDTH, 1).uniform_(-bound, bound))

    def forward(self, x: Tensor, mission_of: Tensor) -> Tensor:
        return torch.baddbmm(self.bias[mission_of], self.weight[mission_of], x)


class MissionNorm(nn.Module):
    """Batch normalisation of (nodes, width, samples) over each mission's nodes and samples."""

    mean: Tensor
    variance: Tensor
    averaging: Tensor

    def __init__(self, mission_of: Tensor) -> None:
        super().__init__()
        members = functional.one_hot(mission_of).T.float()
        self.register_buffer("averaging", members / members.sum(1, keepdim=True), persistent=False)
        self.weight = nn.Parameter(torch.ones(len(members), NODE_WIDTH))
        self.bias = nn.Parameter(torch.zeros(len(members), NODE_WIDTH))
        self.register_buffer("mean", torch.zeros(len(members), NODE_WIDTH))
        self.register_buffer("variance", torch.ones(len(members), NODE_WIDTH))

    def forward(self, x: Tensor, mission_of: Tensor) -> Tensor:
        mean, variance = self.mean, self.variance
        if self.training:
            mean = self.averaging @ x.mean(2)
        centred = x - mean[mission_of, :, None]
        if self.training:
            variance = self.averaging @ torch.linalg.vecdot(centred, centred) / x.shape[2]
            self.mean.lerp_(mean.detach(), 0.1)
            self.variance.lerp_(variance.detach(), 0.1)
        scale = self.weight * torch.rsqrt(variance + 1e-5)
        return torch.addcmul(self.bias[mission_of, :, None], centred, scale[mission_of, :, None])


class TemporalTransformer(nn.Module):
    """One encoder layer over a window, of which only the last output is ever needed."""

    positions: Tensor

    def __init__(self, width: int, window: int) -> None:
        super().__init__()
        self.widen = nn.Linear(width, TEMPORAL_WIDTH)
        self.layer = nn.TransformerEncoderLayer(
            TEMPORAL_WIDTH, HEADS, TEMPORAL_WIDTH, dropout=0.0, batch_first=True
        )
        self.narrow = nn.Linear(TEMPORAL_WIDTH, width)
        rates = 10_000 ** (-torch.arange(0, TEMPORAL_WIDTH, 2) / TEMPORAL_WIDTH)
        angles = torch.arange(window)[:, None] * rates
        self.register_buffer("positions", torch.stack([angles.sin(), angles.cos()], -1).flatten(1))

    def forward(self, samples: Tensor, windows: Tensor) -> Tensor:
        layer, attention = self.layer, self.layer.self_attn
        x = functional.embedding(windows, self.widen(samples)) + self.positions
        last = x[:, -1]
        to_query, to_key, to_value = attention.in_proj_weight.view(3, HEADS, -1, TEMPORAL_WIDTH)
        query_bias, _, value_bias = attention.in_proj_bias.view(3, HEADS, 1, -1)
        # With one query, it is cheaper to project the query back than every key forward. The
        # keys' bias adds the same to each of a query's scores, so the softmax drops it.
        query = torch.baddbmm(query_bias, last.expand(HEADS, -1, -1), to_query.transpose(1, 2))
        query = query / math.sqrt(TEMPORAL_WIDTH / HEADS)
        weights = torch.softmax((query @ to_key).transpose(0, 1) @ x.transpose(1, 2), dim=-1)
        heads = (weights @ x).transpose(0, 1) @ to_value.transpose(1, 2) + value_bias
        last = layer.norm1(last + attention.out_proj(heads.transpose(0, 1).flatten(1)))
        return self.narrow(layer.norm2(last + layer.linear2(torch.relu(layer.linear1(last)))))


class PaperNetwork(GraphNetwork):
    """d + 2 layers: the wide first one has no edges, and the last feeds the embedding nodes."""

    window = 30
    mission_of: Tensor

    def __init__(self, layout: Layout, width: int) -> None:
        super().__init__(layout)
        self.register_buffer("mission_of", torch.tensor(layout.mission_of), persistent=False)
        inputs = [width] + [NODE_WIDTH] * len(self.convs)
        self.dense = nn.ModuleList(MissionDense(self.missions, size) for size in inputs)
        self.norms = nn.ModuleList(MissionNorm(self.mission_of) for _ in inputs)
        self.temporal = TemporalTransformer(self.missions * NODE_WIDTH, self.window)
        self.decision = nn.Linear(self.missions * NODE_WIDTH, 1 + self.missions)

    def forward(
        self, features: Tensor, windows: Tensor, concepts: Tensor, edge_weights: Tensor
    ) -> Tensor:
        x = functional.elu(self.norms[0](self._first_layer(features, concepts), self.mission_of))
        for index, shares in enumerate(edge_weights.split(self.edge_counts)):
            x = self.dense[index + 1](x, self.mission_of)
            x = self.convs[index](x.flatten(1), shares).view(len(self.mission_of), NODE_WIDTH, -1)
            x = functional.elu(self.norms[index + 1](x, self.mission_of))
        return self.decision(self.temporal(x[-self.missions :].flatten(0, 1).T, windows))

    def _first_layer(self, features: Tensor, concepts: Tensor) -> Tensor:
        """Only the sensors depend on the frame. An embedding node starts as an even unit vector."""
        first, width = cast(MissionDense, self.dense[0]), concepts.shape[1]
        sensors = (first.weight.flatten(0, 1) @ features.T).view(self.missions, NODE_WIDTH, -1)
        own = first(concepts[:, :, None], self.mission_of[: -2 * self.missions])
        sinks = first.weight.sum(2, keepdim=True) * width**-0.5 + first.bias
        every_sample = torch.zeros_like(sensors[:1, :1])
        return torch.cat([own + every_sample, sensors + first.bias, sinks + every_sample])
