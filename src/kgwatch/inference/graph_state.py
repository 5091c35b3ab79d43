"""The graphs and their concepts' vectors, and how their nodes and candidate edges are numbered.

The layout depends only on how many concepts each level has. Which of the candidate edges exist is
an input of the network, so a graph can be rewired on the edge without a new export.
"""

import io
import itertools
import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from kgwatch.graph.concepts import ConceptGraph

type Forward = Callable[..., np.ndarray]
"""The network: features, windows, concepts and edge weights give logits."""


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
class Trend:
    """A path of concepts that a box added to a mission, and the moments that it learned it from."""

    mission: str
    path: tuple[str, ...]
    """A concept for each level, first level first."""
    named: bool
    """Whether the concepts are phrases that the examples support, and not just numbered."""
    confirmed: bool
    """Whether an operator confirmed the examples."""
    sources: tuple[tuple[str, str], ...]
    """Each example's event id and camera."""
    examples: np.ndarray
    """(examples, width) mean features."""
    vector: np.ndarray
    """The sum of the path's concepts: a direction, and then a bias."""

    def logits(self, rows: np.ndarray) -> np.ndarray:
        return rows @ self.vector[:-1] + self.vector[-1]


@dataclass(frozen=True, eq=False)
class GraphState:
    """All that adaptation may change."""

    graphs: tuple[ConceptGraph, ...]
    """The graphs that the network was exported for."""
    concepts: np.ndarray
    """float32, a row for each concept of each graph in turn."""
    trends: tuple[Trend, ...] = ()
    learned: dict[str, tuple[str, ...]] = field(default_factory=dict)
    """By mission, the path that a format-1 box put in place of trained concepts."""

    @cached_property
    def layout(self) -> Layout:
        return Layout(self.graphs)

    @cached_property
    def edge_weights(self) -> np.ndarray:
        return self.layout.edge_weights(self.graphs)

    @cached_property
    def missions(self) -> list[str]:
        """The trained missions, and then those that an operator named."""
        trained = [graph.mission for graph in self.graphs]
        return list(dict.fromkeys(trained + [trend.mission for trend in self.trends]))

    @cached_property
    def grown(self) -> tuple[ConceptGraph, ...]:
        """Each mission's graph with the paths of its trends, as people read and export it."""
        graphs = {graph.mission: graph for graph in self.graphs}
        for trend in self.trends:
            graph = graphs.get(trend.mission)
            levels, edges = (graph.levels, graph.edges) if graph else ([()] * len(trend.path), ())
            graphs[trend.mission] = ConceptGraph(
                trend.mission,
                tuple((*level, name) for level, name in zip(levels, trend.path, strict=True)),
                (*edges, *itertools.pairwise(trend.path)),
            )
        return tuple(graphs.values())

    @cached_property
    def vectors(self) -> dict[tuple[str, str], np.ndarray]:
        """The vector of every concept in `grown`, by mission and name."""
        names = [(graph.mission, name) for graph in self.graphs for name in graph.concepts]
        return dict(zip(names, self.concepts, strict=True)) | {
            (trend.mission, name): trend.vector / len(trend.path)
            for trend in self.trends
            for name in trend.path
        }

    @cached_property
    def titles(self) -> tuple[str, ...]:
        """What an alert calls each mission: with the words of what it learned without a verdict."""
        words = {mission: list(self.learned.get(mission, ())) for mission in self.missions}
        for trend in self.trends:
            if not trend.confirmed:
                words[trend.mission] += trend.path if trend.named else ["an unnamed pattern"]
        return tuple(
            f"{mission} (or now: {', '.join(dict.fromkeys(own))})" if own else mission
            for mission, own in words.items()
        )

    def logits(self, forward: Forward, features: np.ndarray, windows: np.ndarray) -> np.ndarray:
        """(decisions, 1 + missions), Normal first. A trend adds its odds to its mission's."""
        logits = forward(features, windows, self.concepts, self.edge_weights)
        if not self.trends:
            return logits
        new = len(self.missions) - len(self.graphs)
        logits = np.pad(logits, ((0, 0), (0, new)), constant_values=-np.inf)
        for trend, own in zip(self.trends, self._trends(forward, features, windows), strict=True):
            column = 1 + self.missions.index(trend.mission)
            logits[:, column] = np.logaddexp(logits[:, column], own)
        return logits

    def trend_behind(self, forward: Forward, window: np.ndarray, mission: str) -> Trend | None:
        """The trend that carries most of a mission's odds for one window, if one does."""
        if not any(trend.mission == mission for trend in self.trends):
            return None
        windows = np.arange(len(window))[None]
        total = self.logits(forward, window, windows)[0, 1 + self.missions.index(mission)]
        shares = {
            trend: float(np.exp(own[0] - total))
            for trend, own in zip(self.trends, self._trends(forward, window, windows), strict=True)
            if trend.mission == mission
        }
        trained = 1 - sum(shares.values())
        return max(shares, key=shares.__getitem__) if max(shares.values()) > trained else None

    def _trends(self, forward: Forward, features: np.ndarray, windows: np.ndarray) -> list:
        """Each trend's logits. The network has no spare nodes, so a trend borrows a whole graph,
        in which every path then adds up to the trend's vector."""
        logits: list[np.ndarray] = []
        for start in range(0, len(self.trends), len(self.graphs)):
            trends, concepts = self.trends[start:][: len(self.graphs)], np.zeros_like(self.concepts)
            for trend, graph, rows in zip(trends, self.graphs, self.layout.rows, strict=False):
                concepts[rows] = trend.vector / len(graph.levels)
            logits += list(forward(features, windows, concepts, self.edge_weights).T[1:])
        return logits[: len(self.trends)]

    def to_bytes(self) -> bytes:
        """A line of JSON, and then in NumPy's format the concepts and each trend's two arrays."""
        header = {
            "graphs": [graph.to_dict() for graph in self.graphs],
            "learned": self.learned,
            "trends": [[t.mission, t.path, t.named, t.confirmed, t.sources] for t in self.trends],
        }
        content = io.BytesIO()
        content.write(json.dumps(header).encode() + b"\n")
        for array in (self.concepts, *(a for t in self.trends for a in (t.examples, t.vector))):
            np.save(content, array)
        return content.getvalue()

    @classmethod
    def from_bytes(cls, body: bytes) -> GraphState:
        """Format 1 may append an earlier graph. That one is also the version's parent."""
        content = io.BytesIO(body)
        header, concepts = json.loads(content.readline()), np.load(content)
        trends = []
        for mission, path, named, confirmed, sources in header.get("trends", ()):
            arrays, sources = (np.load(content), np.load(content)), tuple(map(tuple, sources))
            trends.append(Trend(mission, tuple(path), named, confirmed, sources, *arrays))
        learned = {mission: tuple(path) for mission, path in header["learned"].items()}
        graphs = tuple(map(ConceptGraph.from_dict, header["graphs"]))
        return cls(graphs, concepts, tuple(trends), learned)
