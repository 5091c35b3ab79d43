"""The entry point. Commands import what they need only when they run, so `--help` is instant."""

import argparse
import atexit
import gc
import logging
import os
import re
import sys
from collections.abc import Sequence
from typing import NoReturn

import kgwatch
from kgwatch.cli import build, edge, operations, pipeline, scan, score
from kgwatch.errors import KgwatchError
from kgwatch.telemetry import switch_off_telemetry


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        """A misplaced URL may hold a camera's password, so it is not repeated."""
        super().error(re.sub(r"\S*://.*", "<a URL>", message))


def build_parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="kgwatch", description=kgwatch.__doc__)
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for module in (build, pipeline, operations, score, scan, edge):
        module.add_commands(commands)
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    args = build_parser().parse_args(arguments)
    switch_off_telemetry()
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # more only spin on our small matrices
    atexit.register(gc.freeze)  # or Python searches all that was imported for garbage as it exits
    # PyPI's torch imports its kernel compiler, which nothing here uses, and which would report
    # every frozen object as a leak.
    sys.modules.setdefault("triton", None)  # type: ignore[arg-type]
    show_log()
    try:
        args.handler(args)
        sys.stdout.flush()
    except BrokenPipeError:  # such as `kgwatch score ... | head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except KeyboardInterrupt:
        return 130
    except (KgwatchError, OSError) as error:
        return _fail(str(error))
    except ModuleNotFoundError as error:
        return _fail(f"{error}. This command needs the train extra: pip install '.[train]'")
    return 0


def show_log() -> None:
    log = logging.getLogger("kgwatch")
    log.handlers = [logging.StreamHandler()]
    log.setLevel(logging.INFO)
    log.propagate = False


def _fail(message: str) -> int:
    print(f"kgwatch: {message}", file=sys.stderr)
    return 1
