"""Tune adaptation on validation data. It runs on request, so it is not in dvc.yaml."""

from collections.abc import Sequence
from dataclasses import asdict

from kgwatch.errors import KgwatchError
from kgwatch.evaluation.simulation.tuning import Trial, choose, try_settings
from kgwatch.files import write_json
from kgwatch.pipeline import outputs, paths
from kgwatch.pipeline.params import Params
from kgwatch.pipeline.shift_choice import Shift, shifts_to_run
from kgwatch.pipeline.stages.simulate import setup_by_seed
from kgwatch.pipeline.tracking.lineage import run_name, run_params
from kgwatch.pipeline.tracking.runs import open_run

EXPERIMENT = "tuning"


def shifts(params: Params) -> list[Shift]:
    if found := shifts_to_run(params, [example.video for example in outputs.examples()[0]]):
        return found
    raise KgwatchError("tuning replays shifts, and simulate.shifts gives none")


def try_shift(params: Params, shift: Shift) -> list[Trial]:
    setup = setup_by_seed(params)(params.seed)
    return try_settings(setup, shift, params.simulate.anomaly_share)


def record(params: Params, by_shift: Sequence[Sequence[Trial]]) -> Trial:
    best, trials = choose(by_shift)
    for trial in trials:
        settings = trial.settings(params.method)
        shown = [f"{key.removeprefix('adapt.')} {value}" for key, value in settings.items()]
        subject = ", ".join([*shown, outputs.dataset().name])
        tried = settings | {"chosen": trial == best}
        name = run_name(subject, params, params.seed, "train")
        with open_run(EXPERIMENT, name, run_params(params, "train") | tried) as run:
            run.log_figures({"validation_auc": trial.auc})
    write_json(paths.TUNING, {"chosen": asdict(best), "trials": list(map(asdict, trials))})
    return best
