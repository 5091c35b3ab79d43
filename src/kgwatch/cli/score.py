"""`score`: videos in, CSV out. It needs only the base install."""

import argparse
import csv
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from kgwatch.edge.site.limits import NUMBERS, flag_of
from kgwatch.video.corrections import parse_aspect, parse_fps

if TYPE_CHECKING:
    from kgwatch.inference.alerts import AlertSettings


def add_commands(commands: Any) -> None:
    score = commands.add_parser("score", help="score videos with a bundle, as CSV")
    score.add_argument("videos", nargs="+", type=Path, metavar="VIDEO", help="or a folder of them")
    score.add_argument("--bundle", required=True, type=Path, metavar="DIR")
    add_recording_options(score)
    score.set_defaults(handler=_score)


def add_recording_options(parser: argparse.ArgumentParser) -> None:
    """For any command that finds events in recordings. Those for alerts are also `watch`'s."""
    for key in ("false_alerts_per_hour", "threshold"):
        number = NUMBERS[key]
        parser.add_argument(
            flag_of(key),
            type=_explaining(number.parse),
            default=number.default,
            metavar="N",
            help=number.help,
        )
    for flag, parse, metavar, text in (
        ("--fps", parse_fps, "N", "the rate of raw streams and folders of numbered pictures"),
        ("--aspect", parse_aspect, "W:H", "the true shape of pictures that are stored squeezed"),
    ):
        parser.add_argument(flag, type=_explaining(parse), metavar=metavar, help=text)


def _explaining(parse: Callable[[str], float]) -> Callable[[str], float]:
    def parsed(text: str) -> float:
        try:
            return parse(text)
        except ValueError as error:
            raise argparse.ArgumentTypeError(str(error)) from None

    return parsed


def alert_settings(args: argparse.Namespace) -> AlertSettings:
    from kgwatch.inference.alerts import AlertSettings

    return AlertSettings(args.false_alerts_per_hour, args.threshold)


def _score(args: argparse.Namespace) -> None:
    from kgwatch.data.tables import spreadsheet_cell
    from kgwatch.inference.bundle import Bundle
    from kgwatch.inference.scoring import score_columns, score_rows

    bundle = Bundle.open(args.bundle)
    rows = score_rows(args.videos, bundle, args.fps, args.aspect, alert_settings(args))
    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow(map(spreadsheet_cell, score_columns(bundle)))
    writer.writerows(map(spreadsheet_cell, row) for row in rows)
