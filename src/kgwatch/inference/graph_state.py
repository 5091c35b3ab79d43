"""The graphs and their concepts' vectors, and how their nodes and candidate edges are numbered.

The layout depends only on how many concepts each level has. Which of the candidate edges exist is
an input of the network, so a graph can be rewired on the edge without a new export.
"""

import io
import itertools
import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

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

    def edge_weights(self, graphs: Sequence[ConceptGraph]) -> np.ndarray:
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


@dataclass(frozen=True, eq=False)
class GraphState:
    """All that adaptation may change."""

    graphs: tuple[ConceptGraph, ...]
    concepts: np.ndarray
    """float32, a row for each concept of each graph in turn."""
    learned: dict[str, tuple[str, ...]] = field(default_factory=dict)
    """By mission, the path of concepts that was created after training, first level first."""
    fallback: "GraphState | None" = None
    """What to go back to if the evidence for a provisional change does not hold up."""

    @cached_property
    def layout(self) -> Layout:
        return Layout(self.graphs)

    @cached_property
    def edge_weights(self) -> np.ndarray:
        return self.layout.edge_weights(self.graphs)

    @cached_property
    def titles(self) -> tuple[str, ...]:
        """What an alert calls each mission: with the words of its learned path, if it has one."""
        missions = [graph.mission for graph in self.graphs]
        words = [", ".join(self.learned.get(mission, ())) for mission in missions]
        return tuple(f"{m} (or now: {w})" if w else m for m, w in zip(missions, words, strict=True))

    def row_of(self, mission: int, concept: str) -> int:
        return self.layout.rows[mission].start + self.graphs[mission].concepts.index(concept)

    def learned_rows(self, mission: int) -> list[int]:
        """The rows of a mission's learned path, if it has one."""
        path = self.learned.get(self.graphs[mission].mission, ())
        return [self.row_of(mission, name) for name in path]

    def to_bytes(self) -> bytes:
        """A line of JSON, the vectors in NumPy's format, and then the fallback if there is one."""
        graphs = [graph.to_dict() for graph in self.graphs]
        header = {"graphs": graphs, "learned": self.learned}
        content = io.BytesIO()
        content.write(json.dumps(header).encode() + b"\n")
        np.save(content, self.concepts)
        return content.getvalue() + (self.fallback.to_bytes() if self.fallback else b"")

    @classmethod
    def from_bytes(cls, body: bytes) -> "GraphState":
        content = io.BytesIO(body)
        header = json.loads(content.readline())
        learned = {mission: tuple(path) for mission, path in header["learned"].items()}
        graphs = tuple(map(ConceptGraph.from_dict, header["graphs"]))
        concepts, rest = np.load(content), content.read()
        return cls(graphs, concepts, learned, cls.from_bytes(rest) if rest else None)
