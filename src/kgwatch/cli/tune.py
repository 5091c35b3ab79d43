"""`tune`: choose the monitor's window and lag, and write them to params.yaml."""

import argparse
from typing import Any

from kgwatch.cli.pipeline import add_changes, changes_of, set_up_prefect


def add_commands(commands: Any) -> None:
    tune = commands.add_parser("tune", help="choose adapt.window and adapt.lag on validation data")
    add_changes(tune)
    tune.set_defaults(handler=_tune)


def _tune(args: argparse.Namespace) -> None:
    from kgwatch import workspace as at
    from kgwatch.pipeline.runner import get_ready

    with at.locked():
        set_up_prefect()
        from kgwatch.flows.tune import NEEDED, tuning

        get_ready(changes_of(args), NEEDED)
        best = tuning()
        get_ready({"adapt.window": best.window, "adapt.lag": best.lag}, NEEDED)
    print(
        f"{at.PARAMS} now has adapt.window {best.window} and adapt.lag {best.lag} "
        f"(validation AUC {best.auc:.3f}). Every trial is in {at.TUNING} and in MLflow."
    )
