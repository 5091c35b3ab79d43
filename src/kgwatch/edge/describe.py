"""Graph versions, history and events in words and pictures, for the page and the command line."""

from PIL import Image

from kgwatch.adaptation.changes import marks_of
from kgwatch.edge.store.events import StoredEvent
from kgwatch.edge.store.versions import HistoryEntry, Version
from kgwatch.graph.picture import draw_graph

_WORDS_SHOWN = 3


def _nearest(version: Version, mission: str, concept: str) -> str:
    words = version.words.get(mission, {}).get(concept, [])
    return ", ".join([word for word in words if word != concept][:_WORDS_SHOWN])


def changes_in_words(version: Version, mission: str) -> list[str]:
    """How a mission's graph differs from the one that it was trained with."""
    lines = []
    for change in version.drift:
        if change.mission == mission:
            line = f"{change.kind.capitalize()} “{change.concept}”"
            words = _nearest(version, mission, change.concept)
            lines.append(
                f"{line}: now near {words}" if words and change.kind == "altered" else line
            )
    return lines


def draw_mission(version: Version, index: int) -> Image.Image:
    graph = version.graph_state.grown[index]
    marks, pruned = marks_of(version.drift, graph.mission)
    words = version.words.get(graph.mission, {})
    return draw_graph(graph, marks, pruned, {concept: words.get(concept, []) for concept in marks})


def version_in_words(version: Version) -> str:
    number = f"Version {version.number}" if version.number else "The graph"
    lines = [f"{number} of bundle {version.bundle}"]
    for graph, title in zip(version.graph_state.grown, version.graph_state.titles, strict=True):
        lines += ["", title]
        for depth, level in enumerate(graph.levels, 1):
            lines.append(f"  Level {depth}")
            for concept in level:
                words = _nearest(version, graph.mission, concept)
                children = ", ".join(graph.children_of(concept))
                near = f" (near: {words})" if words else ""
                lines.append(f"    {concept}{near}" + (f" -> {children}" if children else ""))
        if changes := changes_in_words(version, graph.mission):
            lines += ["  Since training", *(f"    {change}" for change in changes)]
    return "\n".join(lines)


def step_in_words(step: HistoryEntry) -> str:
    parts = [f"Version {step.version}, {step.kind}: {step.reason.rstrip('.')}"]
    for kind in ("created", "pruned"):
        if names := [f"“{c.concept}” ({c.mission})" for c in step.changes if c.kind == kind]:
            parts.append(f"{kind.capitalize()} {', '.join(names)}")
    if altered := sum(change.kind == "altered" for change in step.changes):
        parts.append(f"Concepts altered: {altered}")
    if gained := step.details.get("gained_words"):
        parts.append(f"Words that gained most: {', '.join(gained[:_WORDS_SHOWN])}")
    return ". ".join(parts) + "."


def event_in_words(stored: StoredEvent) -> str:
    event = stored.event
    review = {None: "not reviewed", True: "confirmed", False: "dismissed"}[stored.verdict]
    review += f" as {stored.verdict_mission}" if stored.verdict_mission else ""
    return "\n".join(
        [
            f"{event.title} on {event.camera} at {event.time} ({review})",
            f"Peak score {event.peak_score:.4f} against a threshold of {event.threshold:.4f}",
            f"Concepts, in graph version {event.graph_version}: {' -> '.join(event.concepts)}",
            *event.media,
        ]
    )
