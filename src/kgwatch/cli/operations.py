"""`ui`, `schedule` and `pull`: MLflow, Prefect and the model registry."""

import argparse
from pathlib import Path
from typing import Any

from kgwatch.errors import KgwatchError


def add_commands(commands: Any) -> None:
    ui = commands.add_parser("ui", help="serve MLflow's UI for this workspace on loopback")
    ui.add_argument("--port", type=_port, default=5000)
    ui.set_defaults(handler=_ui)

    schedule = commands.add_parser("schedule", help="retrain and register on a cron schedule")
    schedule.add_argument("--cron", default="0 2 * * *", help="in UTC (default: %(default)s)")
    schedule.add_argument(
        "--margin",
        type=float,
        default=0.01,
        help="the gain in AUC that a new champion needs (default: %(default)s)",
    )
    schedule.add_argument(
        "--port",
        type=_port,
        default=4200,
        help="for the Prefect server that starts unless PREFECT_API_URL is set",
    )
    schedule.set_defaults(handler=_schedule)

    pull = commands.add_parser("pull", help="download a registered bundle")
    pull.add_argument("folder", type=Path, metavar="DIR")
    pull.add_argument("--version", default="champion", help="a number or an alias")
    pull.set_defaults(handler=_pull)

    for command in (schedule, pull):
        command.add_argument("--model", default="kgwatch", help="the name in MLflow's registry")


def _port(text: str) -> int:
    if not text.isdecimal() or not 0 < int(text) < 2**16:
        raise argparse.ArgumentTypeError("a port is a number from 1 to 65535")
    return int(text)


def _ui(args: argparse.Namespace) -> None:
    from kgwatch.pipeline.tracking.ui import serve_ui

    serve_ui(args.port)


def _schedule(args: argparse.Namespace) -> None:
    from kgwatch.flows.retrain import serve

    if not 0 <= args.margin < 1:
        raise KgwatchError("--margin is a gain in AUC, from 0 to 1")
    serve(args.cron, args.model, args.margin, args.port)


def _pull(args: argparse.Namespace) -> None:
    from kgwatch.pipeline.tracking.registry import pull

    version = pull(args.model, args.version, args.folder)
    print(f"{args.model} version {version.version} is in {args.folder}")
