"""`scan`: recordings in, ranked events and a report out. It needs only the base install."""

import argparse
import json
import logging
import time
from pathlib import Path
from typing import Any

from kgwatch.cli.score import add_recording_options, alert_settings

log = logging.getLogger(__name__)

_SCANS = Path("scans")


def add_commands(commands: Any) -> None:
    scan = commands.add_parser("scan", help="search recordings for events, and write a report")
    scan.add_argument("paths", nargs="+", type=Path, metavar="PATH", help="videos, or folders")
    scan.add_argument("--bundle", required=True, type=Path, metavar="DIR")
    scan.add_argument(
        "--out",
        type=Path,
        metavar="DIR",
        help=f"the report's folder (default: a new one in {_SCANS}/, named by the time)",
    )
    scan.add_argument(
        "--consecutive",
        action="store_true",
        help="the videos of each folder are one camera's, in the natural order of their names",
    )
    add_recording_options(scan)
    scan.set_defaults(handler=_scan)


def _scan(args: argparse.Namespace) -> None:
    from kgwatch.data.problems import refuse
    from kgwatch.inference.bundle import Bundle
    from kgwatch.scan.report import reserve, summary, write_report
    from kgwatch.scan.search import Search

    bundle = Bundle.open(args.bundle)
    bundle.shared_encoder.load()  # If that fails, no video is to blame.
    search = Search(bundle, alert_settings(args), args.fps, args.aspect)
    if cameras := search.find_cameras(args.paths, args.consecutive):
        folder = args.out or _SCANS / time.strftime("%Y-%m-%d_%H-%M-%S")
        reserve(folder)
        try:
            search.run(cameras)
        except KeyboardInterrupt:
            search.warnings.insert(0, "The scan was stopped before its end.")
            log.warning("stopped: reporting what was found so far")
            raise
        finally:
            # Neither a closed pipe nor a full disk may lose the other's result.
            try:
                for event in search.ranked():
                    print(json.dumps(event.line()), flush=True)
            finally:
                log.info("%s. Report: %s", summary(search), write_report(search, folder))
    refuse(search.problems, "the input")
