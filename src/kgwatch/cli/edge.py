"""The commands of an edge box: watch, explain, history, rollback and sync."""

import argparse
import logging
import os
from collections.abc import Callable
from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING

from kgwatch.errors import KgwatchError

if TYPE_CHECKING:
    from kgwatch.edge.store.versions import Version

log = logging.getLogger(__name__)


def add_commands(commands: argparse._SubParsersAction) -> None:
    def command(
        handler: Callable[[argparse.Namespace], None], text: str
    ) -> argparse.ArgumentParser:
        parser = commands.add_parser(handler.__name__, help=text, description=text)
        parser.set_defaults(handler=handler)
        return parser

    def add_state(parser: argparse._ActionsContainer, required: bool = True) -> None:
        parser.add_argument(
            "--state", type=Path, required=required, metavar="DIR", help="the box's state folder"
        )

    parser = command(watch, "watch cameras or files, alert and adapt")
    add_state(parser)
    _add_watch_arguments(parser)

    parser = command(explain, "describe a graph, or the reason for an event, in words")
    origin = parser.add_mutually_exclusive_group(required=True)
    add_state(origin, required=False)
    origin.add_argument("--bundle", type=Path, metavar="DIR", help="a bundle's own graph")
    subject = parser.add_mutually_exclusive_group()
    subject.add_argument("--version", type=int, metavar="N", help="default: the one in force")
    subject.add_argument("--event", metavar="ID", help="an event instead of the graph")
    parser.add_argument(
        "--export", type=Path, metavar="DIR", help="also save graph files to train on, and pictures"
    )

    add_state(command(history, "list the graph's versions and every update"))

    parser = command(rollback, "undo an update, and keep it from being learned again")
    add_state(parser)
    parser.add_argument("--to", type=int, metavar="N", help="default: the version before")

    parser = command(sync, "load a box's history into MLflow and export its reviewed events")
    add_state(parser)
    parser.add_argument(
        "--reviewed",
        type=Path,
        default=Path("reviewed"),
        metavar="DIR",
        help="where reviewed clips and their manifest go (default: reviewed)",
    )


def _add_watch_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "sources",
        nargs="+",
        metavar="[NAME=]SOURCE",
        help="a camera's URL, a device or a file; ${VAR} in a URL is read from the environment",
    )
    add("--bundle", type=Path, required=True, metavar="DIR", help="the bundle to score with")
    add(
        "--mask",
        action="append",
        default=[],
        metavar="NAME=L,T,R,B",
        help="an area to ignore, in fractions of the picture; may be repeated",
    )
    add("--mqtt", metavar="URL", help="mqtt[s]://[USER:PASSWORD@]HOST[:PORT][/PREFIX]")
    add("--webhook", metavar="URL", help="receives each message as a JSON POST")
    add("--listen", metavar="IP:PORT", help="of the review page (default: 127.0.0.1:8750)")
    add("--allow-host", action="append", default=[], metavar="NAME", help="a name of the page")
    add("--seed-from", type=Path, metavar="DIR", help="take over the graph in another box's state")
    add(
        "--adapt",
        dest="adapt_keys",
        action="append",
        default=[],
        metavar="KEY=VALUE",
        help="a key of the adapt section of params.yaml; may be repeated",
    )
    add("--no-adapt", dest="adapt", action="store_false", help="leave the graph as it is")
    for flag, name, least, most, text in (
        ("--false-alerts-per-hour", None, 0.001, 60, "on each camera (default: 1)"),
        ("--timeout", "timeout_s", 0.5, 600, "seconds until a camera is stalled (default: 10)"),
        ("--keep-days", None, 0.01, 3650, "how long events are kept (default: 30)"),
        ("--keep-mb", None, 0.1, 1e6, "how much room events may take (default: 1000)"),
        ("--day-seconds", None, 1, 86_400, "count N seconds as a day, to replay a shift"),
    ):
        add(flag, dest=name, type=_between(least, most), metavar="N", help=text)


def _between(least: float, most: float) -> Callable[[str], float]:
    def number(text: str) -> float:
        if not least <= float(text) <= most:
            raise argparse.ArgumentTypeError(f"must be from {least:g} to {most:g}")
        return float(text)

    return number


def watch(args: argparse.Namespace) -> None:
    from kgwatch.edge.delivery.receivers import Mqtt, Receiver, StandardOutput, Webhook
    from kgwatch.edge.ingest.sources import parse_sources
    from kgwatch.edge.service import run_service
    from kgwatch.edge.settings import WatchSettings, parse_adaptation
    from kgwatch.edge.web.access import TOKEN_VARIABLE, Access
    from kgwatch.inference.bundle import Bundle

    sources = parse_sources(args.sources, args.mask)
    access = Access.parse(args.listen, os.environ.get(TOKEN_VARIABLE, ""), args.allow_host)
    receivers: list[Receiver] = [StandardOutput()]
    receivers += [Mqtt(args.mqtt)] if args.mqtt else []
    receivers += [Webhook(args.webhook)] if args.webhook else []
    given = {field.name: getattr(args, field.name, None) for field in fields(WatchSettings)}
    given["adaptation"] = parse_adaptation(args.adapt_keys)
    settings = WatchSettings(**{name: value for name, value in given.items() if value is not None})
    bundle = Bundle.open(args.bundle)
    run_service(sources, bundle, args.state, receivers, settings, access, args.seed_from)


def explain(args: argparse.Namespace) -> None:
    from kgwatch.edge.describe import event_in_words, version_in_words
    from kgwatch.edge.store.database import State
    from kgwatch.edge.store.events import find_event

    if args.bundle and (args.event or args.version is not None):
        raise KgwatchError("--event and --version need --state")
    if args.event and args.export:
        raise KgwatchError("--export saves a graph, not an event")
    if args.event:
        with State.open(args.state).reading() as db:
            text = event_in_words(find_event(db, args.event))
    else:
        version = _chosen_version(args)
        text = version_in_words(version)
        if args.export:
            _export(version, args.export)
    print(text)


def _chosen_version(args: argparse.Namespace) -> "Version":
    from kgwatch.edge.store.database import State
    from kgwatch.edge.store.install import own_version
    from kgwatch.edge.store.versions import load_version
    from kgwatch.inference.bundle import Bundle

    if args.bundle:
        return own_version(Bundle.open(args.bundle))
    with State.open(args.state).reading() as db:
        return load_version(db, args.version)


def _export(version: "Version", folder: Path) -> None:
    from kgwatch.files import atomic_folder
    from kgwatch.pipeline.tracking.snapshots import Snapshot, write_snapshot

    if folder.exists() and any(folder.iterdir()):
        raise KgwatchError(f"{folder} is not empty: export to a new folder")
    title = f"Exported from bundle {version.bundle}"
    with atomic_folder(folder.resolve()) as scratch:
        graphs = version.graph_state.graphs
        write_snapshot(Snapshot(graphs, version.words, title, version.drift), scratch)
    log.info("saved the graphs in %s: set graph.folder to it to train on them", folder)


def history(args: argparse.Namespace) -> None:
    from kgwatch.edge.describe import step_in_words
    from kgwatch.edge.store.database import State
    from kgwatch.edge.store.versions import in_force, steps

    with State.open(args.state).reading() as db:
        found, current = steps(db), in_force(db)
    for step in found:
        print(f"{step.time[:19]}Z  {step_in_words(step)}")
    print(f"Version {current} is in force.")


def rollback(args: argparse.Namespace) -> None:
    from kgwatch.edge.store.database import State
    from kgwatch.edge.store.versions import in_force, roll_back

    with State.open(args.state).writing() as db:
        roll_back(db, args.to)
        current = in_force(db)
    print(f"Version {current} is in force.")


def sync(args: argparse.Namespace) -> None:
    from kgwatch.edge.store.database import State
    from kgwatch.edge.store.reviewed import export_reviewed
    from kgwatch.pipeline.tracking.boxes import log_box
    from kgwatch.pipeline.tracking.store import check_store

    state = State.open(args.state)
    check_store()
    name, logged = log_box(state)
    print(f"New steps in the MLflow run {name!r}: {logged}")
    if clips := export_reviewed(state, args.reviewed):
        print(f"Reviewed clips in {args.reviewed / 'manifest.csv'}: {clips}")
