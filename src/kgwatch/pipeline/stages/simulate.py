"""Replay each shift with each seed, and report every day of it."""

import functools
import logging
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from kgwatch.evaluation.shift_plot import plot_shifts
from kgwatch.evaluation.simulation.box import Setup
from kgwatch.evaluation.simulation.shifts import ShiftResult, run_shift
from kgwatch.files import atomic_folder, write_json
from kgwatch.graph.concepts import ConceptGraph
from kgwatch.pipeline import outputs, paths
from kgwatch.pipeline.cluster import map_over
from kgwatch.pipeline.params import Params
from kgwatch.pipeline.shift_choice import Shift, shifts_to_run
from kgwatch.pipeline.tracking.shifts import write_shift
from kgwatch.training.encoders.text import TextEncoder

log = logging.getLogger(__name__)

_AUCS = ("static_auc", "adapted_auc", "retrained_auc", "old_static_auc", "old_adapted_auc")


def run(params: Params) -> None:
    shifts = shifts_to_run(params, [example.video for example in outputs.examples()[0]])
    if not shifts and params.simulate.shifts is None:
        log.warning("  note: a shift needs two anomalous classes with training and test videos")
    seeds = range(params.seed, params.seed + params.simulate.repeats)
    grid = [(shift, seed) for shift in shifts for seed in seeds]
    replay = functools.partial(_replay, setup_by_seed(params), params.simulate.anomaly_share)
    results = dict(
        zip(
            grid,
            map_over(replay, grid, params.cluster, "shifts replayed", title=_title),
            strict=True,
        )
    )

    by_shift = {shift: [results[shift, seed] for seed in seeds] for shift in shifts}
    means = {shift: _means(repeats) for shift, repeats in by_shift.items()}
    with atomic_folder(paths.SHIFT_STEPS) as folder:
        for (shift, seed), result in results.items():
            write_shift(shift, seed, result, folder)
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
    settings = params.method, params.train, params.adapt, seed, params.simulate.verdicts_per_day
    return Setup(examples, graphs, spec, tower, *settings)


def _replay(setup: Callable[[int], Setup], share: float, cell: tuple[Shift, int]) -> ShiftResult:
    shift, seed = cell
    return run_shift(setup(seed), shift, share)


def _title(cell: tuple[Shift, int]) -> str:
    (old, new), seed = cell
    return f"{old} to {new}, seed {seed}"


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
            "events": result.events,
            "gained_words": result.gained_words,
        }
        for seed, result in zip(seeds, repeats, strict=True)
    ]
