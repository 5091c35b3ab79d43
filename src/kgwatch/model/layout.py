"""Several missions' graphs as one set of numbered nodes and candidate edges.

The layout depends only on how many concepts each level has. Which of the candidate edges exist is
an input of the network, so a graph can be rewired on the edge without a new export.
"""

import itertools
from collections.abc import Sequence

import numpy as np

from kgwatch.graph.concepts import ConceptGraph


class Layout:
    """Nodes are numbered: every concept, then each mission's sensor, then its embedding node."""

    def __init__(self, graphs: Sequence[ConceptGraph]) -> None:
        self.missions = len(graphs)
        sizes = [len(graph.concepts) for graph in graphs]
        self.concepts = sum(sizes)
        self.depth = max(len(graph.levels) for graph in graphs)
        starts = [0, *itertools.accumulate(sizes)]
        self.rows = [slice(start, end) for start, end in itertools.pairwise(starts)]
        """The concepts of each mission."""
        each = np.arange(self.missions)
        self.mission_of = np.concatenate([each.repeat(sizes), each, each])

        layers: list[list[tuple[int, int]]] = [[] for _ in range(self.depth + 1)]
        for mission, graph in enumerate(graphs):
            numbers = iter(range(starts[mission], starts[mission + 1]))
            levels = [[next(numbers) for _ in level] for level in graph.levels]
            sensor = self.concepts + mission
            for layer, pair in enumerate(itertools.pairwise([[sensor], *levels])):
                layers[layer] += itertools.product(*pair)
            layers[-1] += itertools.product(levels[-1], [sensor + self.missions])
        self.layers = [np.array(edges).T for edges in layers]
        """(2, edges) sources and targets: into each level, then into the embedding nodes."""

    def wiring(self, graphs: Sequence[ConceptGraph]) -> np.ndarray:
        """Each candidate edge's share of its target's messages (Eq. 3), or 0 if it is absent."""
        nodes, links = len(self.mission_of), []
        for graph, rows in zip(graphs, self.rows, strict=True):
            number = {name: rows.start + index for index, name in enumerate(graph.concepts)}
            links += [number[parent] * nodes + number[child] for parent, child in graph.edges]
        sources, targets = np.concatenate(self.layers, axis=1)
        always = np.maximum(sources, targets) >= self.concepts  # from a sensor, or to an embedding
        present = (always | np.isin(sources * nodes + targets, links)).astype(np.float32)
        return present / np.bincount(targets, present)[targets].astype(np.float32)


def causal_windows(lengths: Sequence[int], window: int) -> np.ndarray:
    """(samples, window) row numbers for runs of samples that lie end to end, oldest first.

    A window that reaches past the start of its run repeats the run's first sample.
    """
    firsts = np.repeat(np.cumsum(lengths) - lengths, lengths)
    rows = np.arange(len(firsts))[:, None] + np.arange(1 - window, 1)
    return np.maximum(rows, firsts[:, None])
