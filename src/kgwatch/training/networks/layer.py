"""The hierarchical message passing and aggregation of Eq. 2 and 3, which both methods use."""

import numpy as np
import torch
from torch import Tensor, nn
from torch_geometric.nn import MessagePassing

from kgwatch.inference.graph_state import Layout


class HierarchicalConv(MessagePassing):
    r"""One level's step: :math:`x_d \leftarrow \mathrm{mean}_{(s,d) \in E^{(l)}} x_s \cdot x_d`.

    Nodes of other levels keep their state. The factor :math:`x_d` is common to a node's messages,
    so it is applied once, after the mean.

    Shapes: `x` is (nodes, features) and `shares` is (edges,), as in `Layout.edge_weights`.
    """

    edges: Tensor
    idle: Tensor

    def __init__(self, edges: np.ndarray, nodes: int) -> None:
        super().__init__(aggr="sum", node_dim=0)
        idle = torch.ones(nodes, 1).index_fill(0, torch.tensor(edges[1]), 0)
        self.register_buffer("edges", torch.tensor(edges), persistent=False)
        self.register_buffer("idle", idle, persistent=False)

    def forward(self, x: Tensor, shares: Tensor) -> Tensor:
        nodes = len(self.idle)
        return x * (self.propagate(self.edges, x=x, shares=shares, size=(nodes, nodes)) + self.idle)

    def message(self, x_j: Tensor, shares: Tensor) -> Tensor:
        return x_j * shares[:, None]


class GraphNetwork(nn.Module):
    """What the two methods' networks have in common.

    `forward(features, windows, concepts, edge_weights)` takes (samples, width) normalised features,
    (decisions, window) row numbers into them, a row for each concept and `Layout.edge_weights`.
    It returns (decisions, 1 + missions) logits, Normal first. A sample passes the graph once, for
    all its windows.
    """

    window: int

    def __init__(self, layout: Layout) -> None:
        super().__init__()
        self.missions = layout.missions
        self.edge_counts = [edges.shape[1] for edges in layout.layers]
        nodes = len(layout.mission_of)
        self.convs = nn.ModuleList(HierarchicalConv(edges, nodes) for edges in layout.layers)
