"""A step of adaptation as files and in MLflow, alike for a simulation and for an edge box."""

import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from PIL import Image

from kgwatch.adaptation.changes import Change, marks_of
from kgwatch.graph.concepts import ConceptGraph
from kgwatch.graph.picture import draw_graph
from kgwatch.graph.storage import graph_filename, save_graph
from kgwatch.pipeline.tracking.runs import Run

_LAST_STEP_TAG = "kgwatch.last_step"


@dataclass(frozen=True)
class Snapshot:
    """The graphs after one step, and what the step did."""

    graphs: Sequence[ConceptGraph]
    words: Mapping[str, Mapping[str, Sequence[str]]]
    """The phrases nearest to each concept, by mission."""
    reason: str
    """Why the graphs changed, or why not."""
    changes: Sequence[Change] = ()
    gained_words: Sequence[str] = ()
    caption: str = ""
    """When this was, for the pictures."""


def write_snapshot(snapshot: Snapshot, folder: Path) -> None:
    """Write words.txt, and each graph as a file and as a picture that marks the changes."""
    lines = [snapshot.reason]
    if snapshot.gained_words:
        lines.append(f"Words that gained most: {', '.join(snapshot.gained_words)}")
    for graph in snapshot.graphs:
        marks, pruned = marks_of(snapshot.changes, graph.mission)
        words = snapshot.words.get(graph.mission, {})
        path = folder / graph_filename(graph.mission)
        save_graph(graph, path)
        draw_graph(graph, marks, pruned, words, snapshot.caption).save(path.with_suffix(".png"))
        lines += ["", graph.mission, *(f"  {concept} (pruned)" for concept, _ in pruned)]
        for concept in graph.concepts:
            mark = f" ({marks[concept]})" if concept in marks else ""
            nearest = f": {', '.join(words[concept])}" if words.get(concept) else ""
            lines.append(f"  {concept}{mark}{nearest}")
    (folder / "words.txt").write_text("\n".join(lines) + "\n", encoding="utf-8")


def log_step(run: Run, step: int, snapshot: Snapshot, figures: Mapping[str, float | None]) -> None:
    with tempfile.TemporaryDirectory() as folder:
        write_snapshot(snapshot, Path(folder))
        log_written_step(run, step, Path(folder), figures)


def log_written_step(
    run: Run, step: int, folder: Path, figures: Mapping[str, float | None]
) -> None:
    """Log a point on each curve and a snapshot's files. The pictures also get a step slider."""
    run.client.log_artifacts(run.id, str(folder), f"steps/{step:03}")
    # The slider opens at 0, so the first pictures go there too.
    for at in {step, 0 if last_step(run) < 0 else step}:
        for path in sorted(folder.glob("*.png")):
            log_picture(run, path, f"graph {path.stem}", at)
    run.log_figures(figures, step)
    run.client.set_tag(run.id, _LAST_STEP_TAG, step)


def log_picture(run: Run, path: Path, name: str, step: int = 0) -> None:
    """Show it among the run's charts, under a name in the ASCII that MLflow requires."""
    key = name.encode("ascii", "backslashreplace").decode().replace("\\", "")
    with Image.open(path) as picture:
        run.client.log_image(run.id, picture, key=key, step=step)


def last_step(run: Run) -> int:
    """The last step that was logged in full, or -1."""
    return int(run.client.get_run(run.id).data.tags.get(_LAST_STEP_TAG, -1))
