"""An edge box's history as one MLflow run, which each sync brings up to date."""

from kgwatch.edge.store.database import State, fact
from kgwatch.edge.store.events import latest_events
from kgwatch.edge.store.versions import load_version, parents, steps
from kgwatch.pipeline.tracking.runs import open_run
from kgwatch.pipeline.tracking.snapshots import Snapshot, last_step, log_step

EXPERIMENT = "boxes"


def log_box(state: State) -> tuple[str, int]:
    """Log the steps that the box's run lacks. Returns the run's name and their number."""
    with state.reading() as db:
        box, history = fact(db, "box"), steps(db)
        verdicts = [verdict for _, verdict in latest_events(db, -1)]
    name = f"{state.folder.resolve().name} ({box})"
    with open_run(EXPERIMENT, name, {"box": box}, key=box) as run:
        logged = last_step(run)
        new = [step for step in history if step.number > logged]
        for step in new:
            with state.reading() as db:
                version = load_version(db, step.version) if step.version in parents(db) else None
            reason = f"{step.time} {step.kind}: {step.reason}"
            snapshot = Snapshot(
                version.graph_state.grown if version else (),
                version.words if version else {},
                reason if version else f"{reason}\nThe box no longer keeps this version.",
                step.changes,
                step.details.get("gained_words", ()),
                f"{step.time[:10]}, version {step.version}",
            )
            figures = {"segments": step.details.get("segments")}
            figures |= {"graph_version": step.version, "accepted": int(step.kind == "adapted")}
            log_step(run, step.number, snapshot, figures)
        for tag, count in (
            ("events", len(verdicts)),
            ("confirmed", verdicts.count(True)),
            ("dismissed", verdicts.count(False)),
        ):
            run.client.set_tag(run.id, tag, count)
    return name, len(new)
