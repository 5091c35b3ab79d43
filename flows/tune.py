"""Tuning adaptation's settings as a Prefect flow."""

from kgwatch.flows.pipeline import run_name, run_stages
from prefect import flow, task
from prefect.cache_policies import NO_CACHE

from kgwatch.evaluation.simulation.tuning import Trial
from kgwatch.pipeline.params import read_params
from kgwatch.pipeline.stage_graph import leading_to
from kgwatch.pipeline.stages import tune

NEEDED = [stage for stage in leading_to("train") if stage.name != "train"]


@flow(name="kgwatch tune", flow_run_name=run_name)
def tuning() -> Trial:
    prepared = list(run_stages(NEEDED).values())[-1:]
    params, _ = read_params({})
    try_shift = task(task_run_name="{shift[0]} to {shift[1]}", cache_policy=NO_CACHE)(
        tune.try_shift
    )
    return tune.record(
        params, [try_shift(params, shift, wait_for=prepared) for shift in tune.shifts(params)]
    )
