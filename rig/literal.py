"""Eq. 1 to 5 as the paper writes them: every node of every frame of every window, one graph at a
time. It borrows a `PaperNetwork`'s weights and nothing else."""

import torch
from torch.nn import functional

SENSOR, EMBEDDING = "<sensor>", "<embedding>"


def edges_by_layer(graph, layers):
    first = [(SENSOR, name) for name in graph.levels[0]]
    inner = [[e for e in graph.edges if e[1] in level] for level in graph.levels[1:]]
    last = [(name, EMBEDDING) for name in graph.levels[-1]]
    return [[], first, *inner, *[[]] * (layers - len(inner) - 3), last]


def reason(network, mission, graph, concepts, frames):
    """(frames, width) image embeddings to the embedding node's (frames, 8) state."""
    nodes = [*graph.concepts, SENSOR, EMBEDDING]
    width = frames.shape[1]
    even = torch.full((1, width), width**-0.5)
    x = torch.stack([torch.cat([concepts, frame[None], even]) for frame in frames])
    for layer, edges in enumerate(edges_by_layer(graph, len(network.dense))):
        dense, norm = network.dense[layer], network.norms[layer]
        x = x @ dense.weight[mission].T + dense.bias[mission, :, 0]  # Eq. 1
        state = dict(zip(nodes, x.unbind(1), strict=True))
        messages = {(s, d): state[s] * state[d] for s, d in edges}  # Eq. 2
        rows = []
        for node in nodes:  # Eq. 3
            received = [message for (_, d), message in messages.items() if d == node]
            rows.append(sum(received) / len(received) if received else state[node])
        x = torch.stack(rows, 1)
        normalised = functional.batch_norm(
            x.flatten(0, 1),
            norm.mean[mission].clone(),
            norm.variance[mission].clone(),
            norm.weight[mission],
            norm.bias[mission],
            network.training,
        )
        x = functional.elu(normalised).view(x.shape)  # Eq. 4
    return x[:, -1]


def decide(network, graphs, concepts, windows):
    """(windows, T, width) frames to (windows, 1 + missions) probabilities."""
    own = concepts.split([len(graph.concepts) for graph in graphs])
    frames = windows.flatten(0, 1)
    reasoned = [reason(network, m, graph, own[m], frames) for m, graph in enumerate(graphs)]
    sequences = torch.cat(reasoned, 1).view(*windows.shape[:2], -1)
    temporal = network.temporal
    last = temporal.narrow(temporal.layer(temporal.widen(sequences) + temporal.positions))[:, -1]
    return torch.softmax(network.decision(last), 1)  # Eq. 5
