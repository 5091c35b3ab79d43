"""The user's files that the parameters point at, and that DVC must therefore watch."""

import inspect
import os
from collections.abc import Sequence
from pathlib import Path

from kgwatch.adaptation.settings import load_rule
from kgwatch.data.catalogue import read_catalogue
from kgwatch.errors import KgwatchError
from kgwatch.pipeline.params import Params
from kgwatch.video.pictures import FPS_FILE


def data_inputs(params: Params) -> list[Path]:
    """The sources, and what they rely on elsewhere: folders of videos, and stated rates."""
    if params.data is None:
        return []
    roots = require_sources(params.data)
    videos = [video.path.resolve() for video in read_catalogue(params.data, params.missions).videos]
    folders = {video.parent for video in videos}
    rates = {above / FPS_FILE for folder in folders for above in (folder, *folder.parents)}
    interfaces = {root.with_suffix(".xml") for root in roots if root.suffix == ".json"}
    whole = {folder for folder in folders if not _holds_workspace(folder)}
    named = whole | {video for video in videos if video.parent not in whole}
    named |= {path for path in rates | interfaces if path.is_file()}
    watched = named.union(roots)
    outermost = sorted(path for path in named.difference(roots) if watched.isdisjoint(path.parents))
    return [*dict.fromkeys(params.data), *(_beside(params.data[0], path) for path in outermost)]


def require_sources(sources: Sequence[Path]) -> list[Path]:
    return [_watchable(source, "data").resolve() for source in sources]


def encoder_inputs(params: Params) -> list[Path]:
    if params.checkpoint:
        vocabulary = sorted(params.checkpoint.parent.glob("bpe_*.txt.gz"))
        return [_watchable(params.checkpoint, "checkpoint"), *vocabulary]
    return [_watchable(Path(params.encoder), "encoder")] if Path(params.encoder).is_dir() else []


def graph_inputs(params: Params) -> list[Path]:
    paths = {"graph.folder": params.graph.folder, "graph.conceptnet": params.graph.conceptnet}
    return [_watchable(path, key) for key, path in paths.items() if path]


def rule_inputs(params: Params) -> list[Path]:
    """The module of the user's own adaptation rule, so that an edit to it reruns the shifts."""
    if not params.adapt.rule:
        return []
    return [_beside(Path(), Path(inspect.getfile(load_rule(params.adapt.rule))))]


def _watchable(path: Path, key: str) -> Path:
    if not path.exists():
        raise KgwatchError(f"parameter {key}: there is no file or folder {path}")
    if _holds_workspace(path):
        raise KgwatchError(
            f"parameter {key}: {path} holds this workspace, so every run would change its own "
            "input. Give it a folder of its own, or make the workspace elsewhere"
        )
    return path


def _holds_workspace(folder: Path) -> bool:
    return Path.cwd().is_relative_to(folder.resolve())


def _beside(data: Path, path: Path) -> Path:
    """Relative if the data's path is, so that dvc.yaml stays as portable as params.yaml."""
    return path if data.is_absolute() else Path(os.path.relpath(path))
