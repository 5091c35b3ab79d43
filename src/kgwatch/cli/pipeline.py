"""`init`, `run`, `tune`, and a command for each stage."""

import argparse
import gc
import json
import os
import sys
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

from kgwatch.errors import KgwatchError

_STAGE_HELP = {
    "prepare": "check and encode the videos",
    "kg": "generate the concept graphs",
    "train": "train the detector",
    "package": "make the bundle for an edge box",
    "evaluate": "measure this workspace's bundle, or any bundle on other footage",
    "simulate": "replay shifts of trend against a static and an adapting model",
}
_PREFECT_DEFAULTS = {
    "PREFECT_CLIENT_MAX_RETRIES": "2",  # its own 5 are six minutes of silence
    # Prefect's own lines go to its UI, and the terminal keeps kgwatch's.
    "PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL": "CRITICAL",
    "PREFECT_LOGGING_INTERNAL_LEVEL": "CRITICAL",
    "PREFECT_SERVER_LOGGING_LEVEL": "CRITICAL",
}


def add_commands(commands: Any) -> None:
    init = commands.add_parser("init", help="make a workspace")
    init.add_argument("folder", nargs="?", type=Path, default=Path(), metavar="DIR")
    init.set_defaults(handler=_init)

    run = commands.add_parser("run", help="run every stage that is out of date")
    _add_changes(run)
    run.set_defaults(handler=_run)

    tune = commands.add_parser("tune", help="choose adapt.window and adapt.lag on validation data")
    _add_changes(tune)
    tune.set_defaults(handler=_tune)

    for name, summary in _STAGE_HELP.items():
        description = f"{summary.capitalize()}, after any earlier stage that is out of date."
        stage = commands.add_parser(name, help=summary, description=description)
        _add_changes(stage)
        way = stage.add_mutually_exclusive_group()
        if name != "simulate":  # It would not notice an edit of the user's own rule.
            way.add_argument("--follow", action="store_true", help="run again after each edit")
        way.add_argument(
            "--no-dvc", action="store_true", help="do only this stage's work (dvc.yaml uses this)"
        )
        stage.set_defaults(handler=_stage, stage=name, follow=False)
        if name == "evaluate":
            stage.add_argument("--bundle", type=Path, metavar="DIR", help="to measure on --data")
            stage.set_defaults(handler=_evaluate)


def _add_changes(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--data",
        action="extend",
        nargs="+",
        metavar="PATH",
        help="one or more manifests, folders of videos, or exports of CVAT or Label Studio",
    )
    parser.add_argument(
        "--set",
        action="append",
        default=[],
        dest="settings",
        metavar="KEY=VALUE",
        help="change a value in params.yaml, such as simulate.anomaly_share=0.1",
    )


def _changes_of(args: argparse.Namespace) -> dict[str, Any]:
    from kgwatch.pipeline.params import parse_setting

    changes = dict(map(parse_setting, args.settings))
    if args.data:
        changes["data"] = args.data[0] if len(args.data) == 1 else args.data
    return changes


def _prefect() -> AbstractContextManager[object]:
    """Call it before importing a flow: Prefect reads its settings when it is imported."""
    os.environ.update(_PREFECT_DEFAULTS | os.environ)
    from kgwatch.flows.servers import server_for_one_run

    return server_for_one_run()


def _collect_garbage_seldom() -> None:
    """The stages import a million objects that stay, and a full collection visits them all."""
    gc.set_threshold(*gc.get_threshold()[:2], 1000)


def _init(args: argparse.Namespace) -> None:
    from kgwatch.pipeline.workspace import init_workspace

    args.folder.mkdir(parents=True, exist_ok=True)
    os.chdir(args.folder)
    init_workspace()
    print(f"{Path.cwd()} is a workspace. Edit params.yaml there, or just: kgwatch run")


def _run(args: argparse.Namespace) -> None:
    _collect_garbage_seldom()
    from kgwatch.pipeline.runner import ready
    from kgwatch.pipeline.stage_graph import STAGES
    from kgwatch.pipeline.summary import run_summary

    with ready(_changes_of(args), STAGES) as params, _prefect():
        from kgwatch.flows.pipeline import pipeline

        pipeline(str(Path.cwd()), params.model_dump(mode="json", exclude_none=True))
        print(f"\n{run_summary()}")


def _stage(args: argparse.Namespace) -> None:
    if not args.follow:
        _collect_garbage_seldom()
    from kgwatch.pipeline.follow import follow_edits
    from kgwatch.pipeline.runner import ready, reproduce
    from kgwatch.pipeline.stage_graph import leading_to
    from kgwatch.pipeline.summary import stage_summary

    stages = leading_to(args.stage)

    def work(changes: dict[str, Any]) -> None:
        with ready(changes, stages[-1:] if args.no_dvc else stages) as params:
            if args.no_dvc:
                stages[-1].run(params)
            else:
                for stage in stages:
                    reproduce(stage)
            stages[-1].log(params)
            print(stage_summary(stages[-1]), flush=True)

    if not args.follow:
        return work(_changes_of(args))
    with ready(_changes_of(args), stages):
        pass  # The changes are written once, so that they undo no later edit.
    follow_edits(lambda: work({}))


def _evaluate(args: argparse.Namespace) -> None:
    if args.bundle is None:
        return _stage(args)
    if not args.data or args.settings or args.no_dvc or args.follow:
        raise KgwatchError("evaluate --bundle takes --data PATH, and no other option")
    from kgwatch.pipeline.stages.evaluate import on_other_footage
    from kgwatch.pipeline.summary import detection_lines

    sources = [Path(os.path.expanduser(source)) for source in args.data]  # noqa: PTH111
    report, folder = on_other_footage(args.bundle, sources)
    print(json.dumps(report, indent=2, ensure_ascii=False))
    print(*detection_lines(report), f"Reports       {folder}/", sep="\n", file=sys.stderr)


def _tune(args: argparse.Namespace) -> None:
    from kgwatch.pipeline import paths
    from kgwatch.pipeline.params import read_params
    from kgwatch.pipeline.runner import ready

    server = _prefect()
    from kgwatch.flows.tune import NEEDED, tuning
    from kgwatch.pipeline.workspace import configure

    with ready(_changes_of(args), NEEDED), server:
        best = tuning()
        settings = best.settings(read_params({})[0].method)
        configure(settings, NEEDED)
    chosen = " and ".join(f"{key} {value}" for key, value in settings.items())
    print(
        f"{paths.PARAMS} now has {chosen} "
        f"(validation AUC {best.auc:.3f}). Every trial is in {paths.TUNING} and in MLflow."
    )
