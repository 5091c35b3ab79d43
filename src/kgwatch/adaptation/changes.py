"""What an update did."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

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
    flops: int
    changes: list[Change] = field(default_factory=list)
    gained_words: tuple[str, ...] = ()
    normal_scores: np.ndarray = field(default_factory=lambda: np.zeros(0))
    """The normal reference samples under an accepted graph, to recalibrate thresholds with."""


def changes_between(before: GraphState, after: GraphState) -> list[Change]:
    changes = []
    for mission, (old, new) in enumerate(zip(before.graphs, after.graphs, strict=True)):
        for name in old.concepts:
            if name not in new.concepts:
                changes.append(Change(old.mission, "pruned", name, old.level_of(name)))
        for name in new.concepts:
            if name not in old.concepts:
                changes.append(Change(new.mission, "created", name, new.level_of(name)))
            elif not np.array_equal(
                before.concepts[before.row_of(mission, name)],
                after.concepts[after.row_of(mission, name)],
            ):
                changes.append(Change(new.mission, "altered", name, new.level_of(name)))
    return changes


def marks_of(
    changes: Sequence[Change], mission: str
) -> tuple[dict[str, Literal["altered", "created"]], list[tuple[str, int]]]:
    """One mission's changes as `draw_graph` takes them: marks by concept, and what was pruned."""
    own = [change for change in changes if change.mission == mission]
    marks = {change.concept: change.kind for change in own if change.kind != "pruned"}
    return marks, [(change.concept, change.level) for change in own if change.kind == "pruned"]
