"""Replay each shift with each seed, and report every day of it."""

import functools
import logging
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from kgwatch.evaluation.plots import plot_shifts
from kgwatch.evaluation.simulation.box import Setup
from kgwatch.evaluation.simulation.shifts import ShiftResult, run_shift
from kgwatch.files import atomic_folder, write_json
from kgwatch.graph.concepts import ConceptGraph
from kgwatch.graph.storage import graph_filename
from kgwatch.pipeline import outputs, paths
from kgwatch.pipeline.cluster import map_over
from kgwatch.pipeline.params import Params
from kgwatch.pipeline.shift_choice import Shift, shifts_to_run
from kgwatch.pipeline.tracking.lineage import run_name, run_params
from kgwatch.pipeline.tracking.snapshots import Snapshot, log_written_step, write_snapshot
from kgwatch.pipeline.tracking.store import open_run
from kgwatch.training.encoders.text import TextEncoder

log = logging.getLogger(__name__)

EXPERIMENT = "shifts"
_AUCS = ("static_auc", "adapted_auc", "retrained_auc", "old_static_auc", "old_adapted_auc")


def run(params: Params) -> None:
    shifts = shifts_to_run(params, [example.video for example in outputs.examples()[0]])
    if not shifts and params.simulate.shifts is None:
        log.warning("  note: a shift needs two anomalous classes with training and test videos")
    seeds = range(params.seed, params.seed + params.simulate.repeats)
    grid = [(shift, seed) for shift in shifts for seed in seeds]
    replay = functools.partial(_replay, setup_by_seed(params), params.simulate.anomaly_share)
    results = dict(zip(grid, map_over(replay, grid, params.cluster, "shift"), strict=True))

    by_shift = {shift: [results[shift, seed] for seed in seeds] for shift in shifts}
    means = {shift: _means(repeats) for shift, repeats in by_shift.items()}
    with atomic_folder(paths.SHIFT_STEPS) as folder:
        for (shift, seed), result in results.items():
            _record(params, shift, seed, result, folder)
        plot_shifts(by_shift, folder / "auc.png")
        write_json(folder / "auc.json", {" to ".join(shift): means[shift] for shift in shifts})
    entries = [
        {"from": old, "to": new, **means[old, new], "runs": _runs(seeds, by_shift[old, new])}
        for old, new in shifts
    ]
    write_json(paths.SHIFTS, {"anomaly_share": params.simulate.anomaly_share, "shifts": entries})


def setup_by_seed(params: Params) -> Callable[[int], Setup]:
    """It can be sent to a worker, which then reads the examples from shared storage."""
    text = outputs.text_encoder(params)
    return functools.partial(_setup, params, paths.EXAMPLES.resolve(), outputs.graphs(), text)


def _setup(
    params: Params, folder: Path, graphs: Sequence[ConceptGraph], text: TextEncoder, seed: int
) -> Setup:
    examples, spec = outputs.examples(folder=folder)
    tower = text if spec.is_video else None
    return Setup(examples, graphs, spec, tower, params.method, params.train, params.adapt, seed)


def _replay(setup: Callable[[int], Setup], share: float, cell: tuple[Shift, int]) -> ShiftResult:
    shift, seed = cell
    return run_shift(setup(seed), shift, share)


def _means(repeats: Sequence[ShiftResult]) -> dict[str, float | None]:
    values = {name: [getattr(result, name) for result in repeats] for name in _AUCS}
    return {name: None if None in own else float(np.mean(own)) for name, own in values.items()}


def _runs(seeds: Sequence[int], repeats: Sequence[ShiftResult]) -> list[dict[str, Any]]:
    return [
        {
            "seed": seed,
            **_means([result]),
            "gain_interval": result.gain_interval,
            "accepted_updates": sum(step.update.accepted for step in result.steps),
            "gained_words": result.gained_words,
        }
        for seed, result in zip(seeds, repeats, strict=True)
    ]


def _record(params: Params, shift: Shift, seed: int, result: ShiftResult, root: Path) -> None:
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
