"""The scheduled flow: bring a workspace up to date, then offer its bundle to the registry."""

import contextlib
import hashlib
import re
from pathlib import Path

from kgwatch.flows.pipeline import publish_summary, run_name, run_stages
from kgwatch.flows.servers import scheduling_server
from prefect import flow, get_run_logger, task
from prefect.client.schemas.objects import ConcurrencyLimitConfig, ConcurrencyLimitStrategy
from prefect.client.schemas.schedules import CronSchedule
from prefect.types.entrypoint import EntrypointType

from kgwatch.errors import KgwatchError
from kgwatch.pipeline.params import read_params
from kgwatch.pipeline.runner import ready
from kgwatch.pipeline.stage_graph import STAGES
from kgwatch.pipeline.summary import run_summary
from kgwatch.pipeline.tracking.runs import Link


@task(task_run_name="Register the bundle and compare it with the champion")
def promote(model: str, margin: float) -> list[Link]:
    from kgwatch.pipeline.stages import promote

    outcome = promote.run(read_params({})[0], model, margin)
    get_run_logger().info(outcome.text)
    return [outcome]


@flow(name="kgwatch retrain", flow_run_name=run_name, retries=2, retry_delay_seconds=60)
def retrain(workspace: str, model: str, margin: float) -> None:
    """A retry skips the stages that finished, and the videos that were encoded."""
    with contextlib.chdir(workspace), ready({}, STAGES):
        states = run_stages()
        get_run_logger().info(run_summary())
        promoted = promote(model, margin, wait_for=[states["evaluate"]], return_state=True)
        publish_summary([*states.values(), promoted])


def serve(cron: str, model: str, margin: float, port: int) -> None:
    """Serve the current workspace's flow until interrupted, one run at a time."""
    try:
        CronSchedule(cron=cron)
    except ValueError:
        raise KgwatchError(f"{cron!r} is not a cron schedule, such as '0 2 * * *'") from None
    with ready({}, STAGES):
        folder = Path.cwd()
    # Two workspaces of one name must not take each other's runs.
    name = re.sub(r"\W", "-", f"{folder.name} {hashlib.sha256(bytes(folder)).hexdigest()[:6]}")
    with scheduling_server(port) as address:
        print(f"Prefect's UI is at {address}", flush=True)
        retrain.serve(
            name,
            cron=cron,
            parameters={"workspace": str(folder), "model": model, "margin": margin},
            global_limit=ConcurrencyLimitConfig(
                limit=1, collision_strategy=ConcurrencyLimitStrategy.CANCEL_NEW
            ),
            entrypoint_type=EntrypointType.MODULE_PATH,
        )
