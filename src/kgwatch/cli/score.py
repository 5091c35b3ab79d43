"""`score`: videos in, CSV out. It needs only the base install."""

import argparse
import csv
import re
import sys
from pathlib import Path
from typing import Any

_FORMULA_START = re.compile(r"(?:^|(?<=[;\t\r\n]))(?=[ \"]*[-=+@])")


def add_commands(commands: Any) -> None:
    score = commands.add_parser("score", help="score videos with a bundle, as CSV")
    score.add_argument("videos", nargs="+", type=Path, metavar="VIDEO", help="or a folder of them")
    score.add_argument("--bundle", required=True, type=Path, metavar="DIR")
    score.set_defaults(handler=_score)


def _score(args: argparse.Namespace) -> None:
    from kgwatch.inference.bundle import Bundle
    from kgwatch.inference.scoring import score_columns, score_rows

    bundle = Bundle.open(args.bundle)
    rows = score_rows(args.videos, bundle)
    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow(map(_cell, score_columns(bundle)))
    writer.writerows(map(_cell, row) for row in rows)


def _cell(value: str | float) -> str | float:
    """A spreadsheet would run text that starts like a formula; after a quote it stays text.

    Where the list separator is a semicolon or a tab, a new cell starts after each of those too.
    """
    return _FORMULA_START.sub("'", value) if isinstance(value, str) else value
