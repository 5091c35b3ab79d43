"""The interface of an adaptation rule, and what an update did."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, Protocol

import numpy as np

from kgwatch.adaptation.segments import Memory
from kgwatch.inference.graph_state import GraphState


@dataclass(frozen=True)
class Change:
    mission: str
    kind: Literal["altered", "pruned", "created"]
    concept: str
    level: int


@dataclass(frozen=True)
class Update:
    accepted: bool
    reason: str
    graph_state: GraphState
    """In force afterwards: the same object as before, unless the update was accepted."""
    gained_words: tuple[str, ...] = ()
    evidence: tuple[str, ...] = ()
    """The ids of the segments behind the change. Their clips are kept with it."""
    questions: tuple[str, ...] = ()
    """The ids of the moments to offer for review, most useful first."""


class Rule(Protocol):
    """Made once, as `Class(bundle, settings)`, and then called at each update."""

    def update(self, graph_state: GraphState, memory: Memory) -> Update: ...


def changes_between(before: GraphState, after: GraphState) -> list[Change]:
    old, new = before.vectors, after.vectors
    changes = [
        Change(graph.mission, "pruned", name, graph.level_of(name))
        for graph in before.grown
        for name in graph.concepts
        if (graph.mission, name) not in new
    ]
    for graph in after.grown:
        for name in graph.concepts:
            if (key := (graph.mission, name)) not in old:
                changes.append(Change(graph.mission, "created", name, graph.level_of(name)))
            elif not np.array_equal(old[key], new[key]):
                changes.append(Change(graph.mission, "altered", name, graph.level_of(name)))
    return changes


def marks_of(
    changes: Sequence[Change], mission: str
) -> tuple[dict[str, Literal["altered", "created"]], list[tuple[str, int]]]:
    """One mission's changes as `draw_graph` takes them: marks by concept, and what was pruned."""
    own = [change for change in changes if change.mission == mission]
    marks = {change.concept: change.kind for change in own if change.kind != "pruned"}
    return marks, [(change.concept, change.level) for change in own if change.kind == "pruned"]
