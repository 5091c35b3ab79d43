"""A simulated shift as files, and those files as an MLflow run."""

import functools
from pathlib import Path

from kgwatch.evaluation.shift_plot import plot_shifts
from kgwatch.evaluation.simulation.shifts import ShiftResult
from kgwatch.files import write_json
from kgwatch.graph.storage import graph_filename
from kgwatch.pipeline import outputs, paths
from kgwatch.pipeline.params import Params
from kgwatch.pipeline.shift_choice import Shift
from kgwatch.pipeline.tracking.lineage import files_hash, run_name, run_params
from kgwatch.pipeline.tracking.runs import Link, Run, log_once
from kgwatch.pipeline.tracking.slider import slider_page
from kgwatch.pipeline.tracking.snapshots import (
    Snapshot,
    last_step,
    log_picture,
    log_written_step,
    write_snapshot,
)

EXPERIMENT = "shifts"
_FIGURES, _CHART, _GRAPHS = "figures.json", "auc.png", "graphs.html"


def write_shift(shift: Shift, seed: int, result: ShiftResult, root: Path) -> None:
    """Write the chart, the figures and a snapshot of each day. Day 0 has the deployed graph."""
    folder = _folder(root, shift, seed)
    deployed = [graph for graph in outputs.graphs() if graph.mission == shift[0]]
    write_snapshot(
        Snapshot(deployed, {}, "As deployed.", caption="day 0, as deployed"), _day(folder, 0)
    )
    days: list[dict[str, float | None]] = [{}]
    for step in result.steps:
        update, caption = step.update, f"day {step.day}, streaming {step.trend}"
        reason = f"Day {step.day}, streaming {step.trend}: {update.reason}"
        graphs, gained = update.graph_state.grown, update.gained_words
        snapshot = Snapshot(graphs, step.words, reason, step.changes, gained, caption)
        write_snapshot(snapshot, _day(folder, step.day))
        days.append(
            {
                "static_auc": step.static_auc,
                "adapted_auc": step.adapted_auc,
                "retrained_auc": result.retrained_auc if step.trend == shift[1] else None,
                "update_accepted": float(update.accepted),
            }
        )
    low, high = result.gain_interval or (None, None)
    static, adapted = result.static_auc, result.adapted_auc
    gain = None if static is None or adapted is None else adapted - static
    final = {
        "gain": gain,
        "gain_low": low,
        "gain_high": high,
        "old_class_auc": result.old_adapted_auc,
    }
    write_json(folder / _FIGURES, {"days": days, "final": final, "words": result.gained_words})
    plot_shifts({shift: [result]}, folder / _CHART)


def log_stage(params: Params) -> list[Link]:
    report, links = paths.read_json(paths.SHIFTS), []
    share, common = report["anomaly_share"], run_params(params, "train", "adapt")
    verdicts = params.simulate.verdicts_per_day
    common |= {"anomaly_share": share, "verdicts_per_day": verdicts}
    for entry in report["shifts"]:
        old, new = entry["from"], entry["to"]
        subject = f"{old} to {new} at {100 * share:g}%, {outputs.dataset().name}"
        subject += f", {verdicts} verdicts a day" if verdicts else ""
        for seed in (run["seed"] for run in entry["runs"]):
            folder = _folder(paths.SHIFT_STEPS, (old, new), seed)
            name = run_name(subject, params, seed, "train", "adapt")
            own = common | {"from": old, "to": new, "seed": seed}
            fill = functools.partial(_log, folder)
            links.append(log_once(EXPERIMENT, name, own, files_hash([folder / _FIGURES]), fill))
    return links


def _log(folder: Path, run: Run) -> None:
    figures, logged = paths.read_json(folder / _FIGURES), last_step(run)
    for day, own in enumerate(figures["days"]):
        if day > logged:
            log_written_step(run, day, _day(folder, day), own)
    run.log_figures(figures["final"])
    run.client.set_tag(run.id, "gained_words", ", ".join(figures["words"]))
    run.client.log_artifact(run.id, str(folder / _CHART))
    log_picture(run, folder / _CHART, "AUC by day")
    days = [_day(folder, day) for day in range(len(figures["days"]))]
    run.client.log_text(run.id, slider_page(days), _GRAPHS)
    run.describe(
        f"[Graphs by day]({run.page_of(_GRAPHS)})\n\n![AUC by day]({run.address_of(_CHART)})"
    )


def _folder(root: Path, shift: Shift, seed: int) -> Path:
    return root / "-to-".join(Path(graph_filename(label)).stem for label in shift) / f"seed-{seed}"


def _day(folder: Path, day: int) -> Path:
    return folder / f"day-{day:02}"
