"""The levelled concept graph of one mission, and the rules that it keeps."""

import re
import unicodedata
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from kgwatch.errors import KgwatchError

MAX_DEPTH = 6
MAX_WIDTH = 40
MAX_NAME_LENGTH = 80


def concept_key(name: str) -> str:
    """What two spellings of one concept share: case and spacing do not count."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def mission_words(mission: str) -> str:
    """`RoadAccidents` or `road_accidents` as a reader would say it: `road accidents`."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])|_", " ", mission)
    return " ".join(spaced.lower().split())[:MAX_NAME_LENGTH].strip() or mission


def name_fault(name: str) -> str | None:
    """Why `name` cannot be a concept or a mission, if it cannot."""
    if not name.strip():
        return "is empty"
    if len(name) > MAX_NAME_LENGTH:
        return f"is longer than {MAX_NAME_LENGTH} characters"
    if any(unicodedata.category(character) in ("Cc", "Cs", "Zl", "Zp") for character in name):
        return "holds a line break or a control character"
    return None


def quoted(name: str) -> str:
    """A name as a message shows it: on one line, and of bounded length."""
    return repr(name if len(name) <= MAX_NAME_LENGTH else name[:MAX_NAME_LENGTH] + "...")


def check_mission(mission: str) -> None:
    if fault := name_fault(mission):
        raise KgwatchError(f"the mission's name {quoted(mission)} {fault}")


@dataclass(frozen=True)
class ConceptGraph:
    """Concepts in levels, with edges from each level to the next.

    The sensor node feeds the whole first level and the whole last level feeds the embedding
    node, so neither is stored. Every concept lies on a path from one to the other.
    Methods count levels from 0; messages and files count them from 1.
    """

    mission: str
    levels: tuple[tuple[str, ...], ...]
    edges: tuple[tuple[str, str], ...]
    """(parent, child), without repeats and in the order of `concepts`, however they were given."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "levels", tuple(tuple(level) for level in self.levels))
        self._check_levels()
        self._check_edges()
        position = {name: index for index, name in enumerate(self.concepts)}
        edges = {(parent, child) for parent, child in self.edges}
        ordered = sorted(edges, key=lambda edge: (position[edge[0]], position[edge[1]]))
        object.__setattr__(self, "edges", tuple(ordered))

    @cached_property
    def concepts(self) -> tuple[str, ...]:
        return tuple(name for level in self.levels for name in level)

    @cached_property
    def _level_by_name(self) -> dict[str, int]:
        return {name: index for index, level in enumerate(self.levels) for name in level}

    def level_of(self, name: str) -> int:
        if name not in self._level_by_name:
            raise KgwatchError(f"{quoted(name)} is not a concept of {quoted(self.mission)}")
        return self._level_by_name[name]

    def parents_of(self, name: str) -> tuple[str, ...]:
        return tuple(parent for parent, child in self.edges if child == name)

    def children_of(self, name: str) -> tuple[str, ...]:
        return tuple(child for parent, child in self.edges if parent == name)

    def replace(
        self, old: str, new: str, parents: Iterable[str], children: Iterable[str]
    ) -> ConceptGraph:
        """Prune `old` and create `new` at the same position, between `parents` and `children`.

        A neighbour whose only parent or only child was `old` is wired to `new` as well.
        """
        self.level_of(old)
        childless = [name for name in self.parents_of(old) if self.children_of(name) == (old,)]
        orphans = [name for name in self.children_of(old) if self.parents_of(name) == (old,)]
        return ConceptGraph(
            self.mission,
            tuple(tuple(new if name == old else name for name in level) for level in self.levels),
            (
                *(edge for edge in self.edges if old not in edge),
                *((parent, new) for parent in (*parents, *childless)),
                *((new, child) for child in (*children, *orphans)),
            ),
        )

    def to_dict(self) -> dict[str, Any]:
        return {
            "mission": self.mission,
            "levels": [list(level) for level in self.levels],
            "edges": [list(edge) for edge in self.edges],
        }

    @classmethod
    def from_dict(cls, content: Mapping[str, Any]) -> ConceptGraph:
        return cls(content["mission"], content["levels"], content["edges"])

    def _check_levels(self) -> None:
        check_mission(self.mission)
        if not 1 <= len(self.levels) <= MAX_DEPTH:
            raise KgwatchError(f"a graph has 1 to {MAX_DEPTH} levels, not {len(self.levels)}")
        seen: dict[str, int] = {}
        for number, level in enumerate(self.levels, start=1):
            if not 1 <= len(level) <= MAX_WIDTH:
                raise KgwatchError(
                    f"level {number} has {len(level)} concepts; a level has 1 to {MAX_WIDTH}"
                )
            for name in level:
                if fault := name_fault(name):
                    raise KgwatchError(f"the concept {quoted(name)} in level {number} {fault}")
                if first := seen.get(concept_key(name)):
                    raise KgwatchError(
                        f"{quoted(name)} in level {number} repeats a concept of level {first}"
                    )
                seen[concept_key(name)] = number

    def _check_edges(self) -> None:
        level = self._level_by_name
        for parent, child in self.edges:
            edge = f"{quoted(parent)} leads to {quoted(child)}"
            for name in (parent, child):
                if name not in level:
                    raise KgwatchError(f"{edge}, but {quoted(name)} is in no level")
            if level[child] != level[parent] + 1:
                raise KgwatchError(
                    f"{edge}, from level {level[parent] + 1} to level {level[child] + 1}; "
                    "an edge must go to the next level"
                )
        parents = {parent for parent, _ in self.edges}
        children = {child for _, child in self.edges}
        for name, index in level.items():
            if index > 0 and name not in children:
                raise KgwatchError(
                    f"no concept of level {index} leads to {quoted(name)} in level {index + 1}"
                )
            if index < len(self.levels) - 1 and name not in parents:
                raise KgwatchError(
                    f"{quoted(name)} in level {index + 1} leads to no concept of level {index + 2}"
                )
