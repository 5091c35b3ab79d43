"""Graphs as YAML files that a person can read and edit.

Files are read as a tree of text, never as typed values, so `no`, `911` and `null` stay the
words they look like, and a repeated key is reported where a YAML loader would drop it.
"""

import hashlib
import re
from pathlib import Path

import yaml

from kgwatch.errors import KgwatchError
from kgwatch.files import atomic_write
from kgwatch.graph.concepts import ConceptGraph, concept_key, quoted
from kgwatch.yaml_tree import fault_at, read_yaml

_HEADER = "# Each level lists its concepts, and under each the next level's that it leads to.\n"


def graph_filename(mission: str) -> str:
    """A file name for any mission. Names that must be changed to be safe stay distinct."""
    stem = re.sub(r"\W+", "_", mission)[:50]
    if stem != mission:
        stem += "-" + hashlib.sha256(mission.encode()).hexdigest()[:6]
    return f"{stem}.yaml"


def save_graph(graph: ConceptGraph, path: Path) -> None:
    levels = [{name: list(graph.children_of(name)) for name in level} for level in graph.levels]
    content = {"mission": graph.mission, "levels": levels}
    text = yaml.safe_dump(content, sort_keys=False, allow_unicode=True, width=1000)
    with atomic_write(path) as scratch:
        scratch.write_text(_HEADER + text, encoding="utf-8")


def load_graph(path: Path) -> ConceptGraph:
    return read_yaml(path, "graph", _graph)


def _graph(root: yaml.Node | None) -> ConceptGraph:
    pairs = root.value if isinstance(root, yaml.MappingNode) else []
    fields = {}
    for key, value in pairs:
        field = _text(key, "a key").lower()
        if field in fields:
            raise fault_at(key, f"{quoted(field)} is given twice")
        if field not in ("mission", "levels"):
            raise fault_at(key, f"expected 'mission' or 'levels', found {quoted(_text(key, ''))}")
        fields[field] = value
    if len(fields) < 2:
        raise KgwatchError("a graph file needs 'mission' and 'levels'")
    if not isinstance(fields["levels"], yaml.SequenceNode):
        raise fault_at(fields["levels"], "'levels' must be a list: start each level with a dash")

    levels = [_level(node) for node in fields["levels"].value]
    spelling = {concept_key(name): name for level in levels for name, _ in level}
    return ConceptGraph(
        _text(fields["mission"], "the mission"),
        tuple(tuple(name for name, _ in level) for level in levels),
        tuple(
            (name, spelling.get(concept_key(child), child))
            for level in levels
            for name, children in level
            for child in children
        ),
    )


def _level(node: yaml.Node) -> list[tuple[str, list[str]]]:
    """A level's concepts with their children. The last level may be a plain list."""
    if not isinstance(node, yaml.MappingNode):
        return [(name, []) for name in _names(node, "a concept")]
    names = [_text(key, "a concept") for key, _ in node.value]
    return [
        (name, _names(value, f"what {quoted(name)} leads to"))
        for name, (_, value) in zip(names, node.value, strict=True)
    ]


def _names(node: yaml.Node, role: str) -> list[str]:
    """A list of names, one name, or nothing."""
    items = node.value if isinstance(node, yaml.SequenceNode) else [node]
    return [name for item in items if (name := _text(item, role))]


def _text(node: yaml.Node, role: str) -> str:
    if not isinstance(node, yaml.ScalarNode):
        raise fault_at(node, f"{role} must be a name; check the indentation, and quote a colon")
    return " ".join(node.value.split())
