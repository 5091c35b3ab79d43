"""The pipeline as a Prefect flow, with a task for each stage and for each simulated shift."""

import logging
import re
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from prefect import flow, task
from prefect.artifacts import create_markdown_artifact
from prefect.cache_policies import NO_CACHE
from prefect.context import FlowRunContext
from prefect.logging.handlers import APILogHandler
from prefect.states import Completed, State

from kgwatch.pipeline.cluster import AS_TASK
from kgwatch.pipeline.params import read_params
from kgwatch.pipeline.runner import reproduce
from kgwatch.pipeline.stage_graph import STAGES, Stage, parents_of
from kgwatch.pipeline.summary import run_summary
from kgwatch.pipeline.tracking.runs import Link


def run_name() -> str:
    return f"{Path.cwd().name}, {time.strftime('%Y-%m-%d %H:%M')}"


def run_stages(stages: Sequence[Stage] = STAGES) -> dict[str, State[Any]]:
    """Each stage's state, which holds its links to MLflow. The caller holds the workspace.

    Stages that do not depend on each other still take turns, because DVC allows one at a time.
    """
    _send_log_to_prefect()
    states: dict[str, State[Any]] = {}
    for stage in stages:
        own = task(name=stage.name, task_run_name=stage.title, cache_policy=NO_CACHE)(_run_stage)
        earlier = [states[parent.name] for parent in parents_of(stage)]
        states[stage.name] = own(stage.name, wait_for=earlier, return_state=True)
        states[stage.name].result()
    return states


def publish_summary(states: Sequence[State[Any]]) -> None:
    """Show the figures, and the links that these tasks returned, on the flow run's page."""
    links = [link for state in states for link in state.result()]
    figures = "\n".join(f"    {line}" for line in run_summary().splitlines())
    items = [f"- [{_as_plain_text(link.text)}]({link.url})" for link in links]
    markdown = "\n".join(["## Summary", "", figures, "", "## In MLflow", "", *items])
    create_markdown_artifact(markdown, "summary", "The figures, and the runs in MLflow")


@flow(name="kgwatch run", flow_run_name=run_name)
def pipeline(workspace: str, params: dict[str, Any]) -> None:
    """The arguments are for the flow run's page. The stages read them from the current folder."""
    publish_summary(list(run_stages().values()))


def _run_stage(name: str) -> State[list[Link]]:
    """DVC, not Prefect's cache, decides what to skip."""
    stage, token = next(stage for stage in STAGES if stage.name == name), AS_TASK.set(_as_task)
    try:
        ran = reproduce(stage)
    finally:
        AS_TASK.reset(token)
    return Completed(name="Completed" if ran else "Unchanged", data=stage.log(read_params({})[0]))


def _as_task(title: str, work: Callable[[], Any]) -> Any:
    return task(name="part", task_run_name=lambda: title, cache_policy=NO_CACHE)(work)()


def _as_plain_text(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>!&]", r"\\\g<0>", text)


def _send_log_to_prefect() -> None:
    log = logging.getLogger("kgwatch")
    log.setLevel(logging.INFO)
    if not any(isinstance(handler, APILogHandler) for handler in log.handlers):
        log.addHandler(handler := APILogHandler())
        handler.addFilter(lambda _: FlowRunContext.get() is not None)
