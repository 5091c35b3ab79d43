"""The pipeline as a Prefect flow, with a task for each stage."""

import time
from collections.abc import Sequence
from pathlib import Path

from prefect import flow, task
from prefect.cache_policies import NO_CACHE

from kgwatch.pipeline.runner import reproduce
from kgwatch.pipeline.stage_graph import STAGES, Stage


def run_name() -> str:
    return f"{Path.cwd().name}, {time.strftime('%Y-%m-%d %H:%M')}"


def run_stages(stages: Sequence[Stage] = STAGES) -> None:
    """DVC, not Prefect's cache, decides what to skip. The caller holds the workspace's lock."""
    for stage in stages:
        task(name=stage.name, task_run_name=stage.title, cache_policy=NO_CACHE)(reproduce)(stage)


@flow(name="kgwatch run", flow_run_name=run_name)
def pipeline() -> None:
    run_stages()
