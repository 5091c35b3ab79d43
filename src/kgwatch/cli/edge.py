"""The commands of an edge box: watch, explain, history, rollback and sync."""

import argparse
import logging
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from kgwatch.edge.site.limits import NUMBERS, flag_of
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
    add_state(parser, required=False)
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
    """Each stands for the site file's key of its name. The site's model checks the values."""
    add, repeat = parser.add_argument, partial(parser.add_argument, action="append")
    switch = partial(add, action="store_const")
    add(
        "sources",
        nargs="*",
        metavar="[NAME=]SOURCE",
        help="a camera's URL, a device, a file or a folder of numbered pictures; "
        "${VAR} in a URL is read from the environment",
    )
    add("--config", type=Path, metavar="FILE", help="a site file, which options override")
    add("--bundle", type=Path, metavar="DIR", help="the bundle to score with")
    repeat("--mask", metavar="NAME=L,T,R,B", help="an area to hide, in fractions of the picture")
    switch("--show-masked", const=True, help="hide masked areas from the model only")
    repeat("--fps", metavar="[NAME=]N", help="the rate of raw streams and of numbered pictures")
    repeat("--aspect", metavar="[NAME=]W:H", help="the true shape of a squeezed picture")
    repeat("--main-stream", metavar="NAME=URL", help="a camera's large stream, for full-size clips")
    repeat("--fingerprint", metavar="NAME=SHA256", help="trust this one certificate of a camera")
    add("--ca-file", type=Path, metavar="PEM", help="trust this certificate authority too")
    add("--name", help="of this box, in messages (default: its host name at its first start)")
    add("--mqtt", metavar="URL", help="mqtt[s]://[USER:PASSWORD@]HOST[:PORT][/PREFIX]")
    switch("--mqtt-snapshots", const=True, help="also publish each camera's latest snapshot")
    switch("--no-home-assistant", dest="home_assistant", const=False, help="publish no discovery")
    add("--discovery-prefix", metavar="TOPIC", help="Home Assistant's, if it is not the usual one")
    add("--webhook", metavar="URL", help="receives each message as a JSON POST")
    add("--listen", metavar="IP:PORT", help="of the console (default: loopback)")
    repeat("--allow-host", metavar="NAME", help="a host name of the console")
    add("--url", help="of the console as others reach it, for links in messages")
    add("--seed-from", type=Path, metavar="DIR", help="take over the graph in another box's state")
    repeat("--adapt", dest="adaptation", metavar="KEY=VALUE", help="as under adapt in params.yaml")
    switch("--no-adapt", dest="adapt", const=False, help="leave the graph as it is")
    for key, number in NUMBERS.items():
        add(flag_of(key), metavar="N", help=number.help)


def watch(args: argparse.Namespace) -> None:
    from kgwatch.edge.service import run_service

    options = {key: value for key, value in vars(args).items() if value not in (None, [])}
    del options["handler"]
    run_service(options.pop("config", None), options)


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


def _chosen_version(args: argparse.Namespace) -> Version:
    from kgwatch.edge.store.database import State
    from kgwatch.edge.store.install import own_version
    from kgwatch.edge.store.versions import load_version
    from kgwatch.inference.bundle import Bundle

    if args.bundle:
        return own_version(Bundle.open(args.bundle))
    with State.open(args.state).reading() as db:
        return load_version(db, args.version)


def _export(version: Version, folder: Path) -> None:
    from kgwatch.files import atomic_folder
    from kgwatch.pipeline.tracking.snapshots import Snapshot, write_snapshot

    if folder.exists() and any(folder.iterdir()):
        raise KgwatchError(f"{folder} is not empty: export to a new folder")
    title = f"Exported from bundle {version.bundle}"
    with atomic_folder(folder.resolve()) as scratch:
        graphs = version.graph_state.grown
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
