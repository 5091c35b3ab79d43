"""What the LLM is asked, and the forms of its answers. Names enter a prompt as JSON data."""

import json
from collections.abc import Sequence
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, BeforeValidator, Field, model_validator

from kgwatch.graph.concepts import MAX_NAME_LENGTH

type Levels = Sequence[Sequence[str]]

SYSTEM = (
    "You design concept graphs that help a security system to recognise incidents in CCTV "
    "footage. A graph has levels: things and poses plainly visible in one frame come first, then "
    "actions, then whole situations. A concept is a plain English phrase of 2 to 6 words for "
    "something that a camera can see. Reply with JSON only."
)
_CONCEPTS_FORM = '"concepts": [<phrase>, ...]'
_EDGES_FORM = '"edges": [{"from": <concept>, "to": <concept>}, ...]'
_FAULTS_SHOWN = 30


def _pair(edge: Any) -> Any:
    return (edge.get("from"), edge.get("to")) if isinstance(edge, dict) else edge


_Name = Annotated[str, AfterValidator(lambda name: " ".join(name.split()))]
_Edge = Annotated[tuple[_Name, _Name], BeforeValidator(_pair)]


class Answer(BaseModel):
    @model_validator(mode="before")
    @classmethod
    def _bare_array(cls, content: Any) -> Any:
        return {next(iter(cls.model_fields)): content} if isinstance(content, list) else content

    @classmethod
    def shape(cls, width: int | None) -> dict[str, Any]:
        """The JSON schema to send. A `width` adds bounds, which stop a weak model rambling."""
        name = {"type": "string"} | ({"maxLength": MAX_NAME_LENGTH} if width else {})
        fields: dict[str, dict[str, Any]] = {
            "concepts": {"type": "array", "items": name},
            "edges": {"type": "array", "items": _strict_object({"from": name, "to": name})},
        }
        if width:
            fields["concepts"] |= {"minItems": 1, "maxItems": width}
            fields["edges"] |= {"minItems": 1, "maxItems": 3 * width}
        return _strict_object({field: fields[field] for field in cls.model_fields})


class Concepts(Answer):
    concepts: list[_Name] = Field(min_length=1)


class Edges(Answer):
    edges: list[_Edge]


class Level(Answer):
    """A level's concepts, and the edges into it."""

    concepts: list[_Name] = Field(min_length=1)
    edges: list[_Edge]


def concepts_prompt(
    mission: str, levels: Levels, depth: int, width: int, candidates: Sequence[str]
) -> str:
    if levels:
        task = f"concepts that can be inferred from those of level {len(levels)}. Repeat none."
    else:
        task = "things or poses, visible in a single frame, that are signs of this incident."
    return _lines(
        *_context(mission, levels),
        f"Write level {len(levels) + 1} of {depth}: up to {width} different {task}",
        f"Terms from ConceptNet, to use if they fit: {_json(candidates)}" if candidates else "",
        f"Reply as {{{_CONCEPTS_FORM}}}",
    )


def edges_prompt(mission: str, levels: Levels, concepts: Sequence[str]) -> str:
    return _lines(
        *_context(mission, [*levels, concepts]), _edge_rule(levels), f"Reply as {{{_EDGES_FORM}}}"
    )


def correction_prompt(mission: str, levels: Levels, draft: Level, faults: Sequence[str]) -> str:
    edges = [{"from": parent, "to": child} for parent, child in draft.edges]
    return _lines(
        *_context(mission, [*levels, draft.concepts]),
        f"Edges: {_json(edges)}" if levels else "",
        f"Level {len(levels) + 1} has these faults:",
        *(f"- {fault}" for fault in faults[:_FAULTS_SHOWN]),
        "Write the whole level again without them, keeping what was right.",
        _edge_rule(levels) if levels else "",
        f"Reply as {{{_CONCEPTS_FORM}{', ' + _EDGES_FORM if levels else ''}}}",
    )


def again(prompt: str, fault: str) -> str:
    return _lines(prompt, f"Your last reply {fault}. Reply with short, complete JSON alone.")


def _context(mission: str, levels: Levels) -> list[str]:
    return [
        f"The incident to detect: {_json(mission)}",
        *(f"Level {number}: {_json(level)}" for number, level in enumerate(levels, start=1)),
    ]


def _edge_rule(levels: Levels) -> str:
    return (
        f"Connect each concept of level {len(levels)} to the one to three concepts of level "
        f"{len(levels) + 1} that it suggests. Leave no concept of either level unconnected, "
        "and copy the concepts exactly."
    )


def _strict_object(properties: dict[str, Any]) -> dict[str, Any]:
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }


def _json(content: object) -> str:
    return json.dumps(content, ensure_ascii=False)


def _lines(*lines: str) -> str:
    return "\n".join(filter(None, lines))
