"""`build`: a bundle from names alone."""

import argparse
import shlex
from pathlib import Path
from typing import Any


def add_commands(commands: Any) -> None:
    build = commands.add_parser("build", help="make a bundle from names alone, with no footage")
    add = build.add_argument
    add("missions", nargs="+", metavar="MISSION", help="such as Fall, or 'Climbing a fence'")
    add("--out", required=True, type=Path, metavar="DIR", help="a new folder, or an earlier bundle")
    add(
        "--normal",
        action="append",
        default=[],
        type=Path,
        metavar="PATH",
        help="ordinary footage of the site, to set the threshold by; may be repeated",
    )
    add("--graphs", type=Path, metavar="DIR", help="your own graph files")
    add("--encoder", metavar="NAME", help="another model than the default, or its folder")
    build.set_defaults(handler=_build)


def _build(args: argparse.Namespace) -> None:
    from kgwatch.pipeline.build import build_bundle

    bundle = build_bundle(args.missions, args.out, args.normal, args.graphs, args.encoder)
    minutes = 60 * bundle.normal_hours
    basis = f"{minutes:.1f} minutes of your footage" if minutes else "no footage"
    print(f"The bundle is in {args.out}. Its threshold is {bundle.threshold:.4f}, from {basis}.")
    print(f"Try: kgwatch scan RECORDINGS --bundle {shlex.quote(str(args.out))}")
