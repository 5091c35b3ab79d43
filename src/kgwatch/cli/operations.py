"""`ui`, `schedule`, `register` and `pull`: MLflow, Prefect and the model registry."""

import argparse
from contextlib import suppress
from pathlib import Path
from typing import Any

from kgwatch.pipeline import MLFLOW_UI_PORT

_DEFAULT = " (default: %(default)s)"


def add_commands(commands: Any) -> None:
    ui = commands.add_parser("ui", help="serve MLflow's UI for this workspace on loopback")
    ui.add_argument("--port", type=_port, default=MLFLOW_UI_PORT, help=f"to serve on{_DEFAULT}")
    ui.set_defaults(handler=_ui)

    schedule = commands.add_parser("schedule", help="retrain and register on a cron schedule")
    schedule.add_argument("--cron", default="0 2 * * *", help=f"in UTC{_DEFAULT}")
    schedule.add_argument(
        "--port",
        type=_port,
        default=4200,
        help=f"for the Prefect server that starts unless PREFECT_API_URL is set{_DEFAULT}",
    )
    schedule.set_defaults(handler=_schedule)

    register = commands.add_parser(
        "register", help="register this workspace's bundle, and promote it if it is better"
    )
    register.add_argument(
        "--overrule",
        action="store_true",
        help="let it replace a champion that was chosen by hand, and let later ones do so again",
    )
    register.set_defaults(handler=_register)

    pull = commands.add_parser("pull", help="download a registered bundle")
    pull.add_argument("folder", type=Path, metavar="DIR", help="a new or empty folder")
    pull.add_argument("--version", default="champion", help=f"a number or an alias{_DEFAULT}")
    pull.set_defaults(handler=_pull)

    for command in (schedule, register):
        command.add_argument(
            "--margin",
            type=_margin,
            default=0.01,
            help=f"the gain in AUC that a new champion needs{_DEFAULT}",
        )
    for command in (schedule, register, pull):
        command.add_argument(
            "--model", default="kgwatch", help=f"the name in MLflow's registry{_DEFAULT}"
        )


def _margin(text: str) -> float:
    with suppress(ValueError):
        if 0 <= float(text) < 1:
            return float(text)
    raise argparse.ArgumentTypeError("a margin is a gain in AUC, from 0 to 1")


def _port(text: str) -> int:
    if not text.isdecimal() or not 0 < int(text) < 2**16:
        raise argparse.ArgumentTypeError("a port is a number from 1 to 65535")
    return int(text)


def _ui(args: argparse.Namespace) -> None:
    from kgwatch.pipeline.tracking.ui import serve_ui

    serve_ui(args.port)


def _schedule(args: argparse.Namespace) -> None:
    from kgwatch.flows.retrain import serve

    serve(args.cron, args.model, args.margin, args.port)


def _register(args: argparse.Namespace) -> None:
    from kgwatch.pipeline.runner import ready, reproduce
    from kgwatch.pipeline.stage_graph import leading_to

    stages = leading_to("evaluate")
    with ready({}, stages) as params:
        for stage in stages:
            reproduce(stage)
        stages[-1].log(params)
        from kgwatch.pipeline.stages import promote

        print(promote.run(params, args.model, args.margin, args.overrule).text)


def _pull(args: argparse.Namespace) -> None:
    from kgwatch.pipeline.tracking.registry import pull

    version = pull(args.model, args.version, args.folder)
    print(f"{args.model} version {version.version} is in {args.folder}")
