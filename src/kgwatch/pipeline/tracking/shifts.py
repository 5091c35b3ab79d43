"""A simulated shift as an MLflow run."""

from pathlib import Path

from kgwatch.evaluation.simulation.shifts import ShiftResult
from kgwatch.graph.storage import graph_filename
from kgwatch.pipeline import outputs
from kgwatch.pipeline.params import Params
from kgwatch.pipeline.shift_choice import Shift
from kgwatch.pipeline.tracking.lineage import run_name, run_params
from kgwatch.pipeline.tracking.snapshots import Snapshot, log_written_step, write_snapshot
from kgwatch.pipeline.tracking.store import open_run

EXPERIMENT = "shifts"


def record_shift(params: Params, shift: Shift, seed: int, result: ShiftResult, root: Path) -> None:
    """Write a snapshot of each day under `root`, and log them as one MLflow run."""
    (old, new), share = shift, params.simulate.anomaly_share
    folder = (
        root / "-to-".join(Path(graph_filename(label)).stem for label in shift) / f"seed-{seed}"
    )
    subject = f"{old} to {new} at {100 * share:g}%, {outputs.dataset().name}"
    name = run_name(subject, params, seed, "train", "adapt")
    own = {"from": old, "to": new, "anomaly_share": share, "seed": seed}
    with open_run(EXPERIMENT, name, run_params(params, "train", "adapt") | own) as record:
        for step in result.steps:
            update, day = step.update, folder / f"day-{step.day:02}"
            reason = f"Day {step.day}, streaming {step.trend}: {update.reason}"
            graphs = update.graph_state.graphs
            write_snapshot(
                Snapshot(graphs, step.words, reason, update.changes, update.gained_words), day
            )
            figures = {
                "static_auc": step.static_auc,
                "adapted_auc": step.adapted_auc,
                "retrained_auc": result.retrained_auc if step.trend == new else None,
                "update_accepted": float(update.accepted),
                "update_flops": update.flops,
            }
            log_written_step(record, step.day, day, figures)
        record.log_figures({"old_class_auc": result.old_adapted_auc})
        record.client.set_tag(record.id, "gained_words", ", ".join(result.gained_words))
