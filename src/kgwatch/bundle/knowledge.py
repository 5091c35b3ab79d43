"""What adaptation may change: the graphs and their concepts' vectors."""

import io
import json
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from kgwatch.graph.concepts import ConceptGraph
from kgwatch.model.layout import Layout


@dataclass(frozen=True, eq=False)
class Knowledge:
    graphs: tuple[ConceptGraph, ...]
    concepts: np.ndarray
    """float32, a row for each concept of each graph in turn."""
    learned: dict[str, tuple[str, ...]] = field(default_factory=dict)
    """By mission, the path of concepts that was created after training, first level first."""
    fallback: "Knowledge | None" = None
    """What to go back to if the evidence for a provisional change does not hold up."""

    @cached_property
    def layout(self) -> Layout:
        return Layout(self.graphs)

    @cached_property
    def wiring(self) -> np.ndarray:
        return self.layout.wiring(self.graphs)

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
    def from_bytes(cls, body: bytes) -> "Knowledge":
        content = io.BytesIO(body)
        header = json.loads(content.readline())
        learned = {mission: tuple(path) for mission, path in header["learned"].items()}
        graphs = tuple(map(ConceptGraph.from_dict, header["graphs"]))
        concepts, rest = np.load(content), content.read()
        return cls(graphs, concepts, learned, cls.from_bytes(rest) if rest else None)
