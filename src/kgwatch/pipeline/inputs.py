"""The user's files that the parameters point at, and that DVC must therefore watch."""

import os
from pathlib import Path

from kgwatch.data.catalogue import read_catalogue
from kgwatch.errors import KgwatchError
from kgwatch.pipeline.params import Params


def data_inputs(params: Params) -> list[Path]:
    """The data's own path, and the folders of any videos that a manifest names outside it."""
    if params.data is None:
        return []
    root = _watchable(params.data, "data").resolve()
    videos = (video.path for video in read_catalogue(params.data, params.missions).videos)
    elsewhere = {
        video if _holds_workspace(video.parent) else video.parent
        for video in map(Path.resolve, videos)
        if not video.is_relative_to(root)
    }
    outermost = sorted(path for path in elsewhere if elsewhere.isdisjoint(path.parents))
    return [params.data, *(_beside(params.data, path) for path in outermost)]


def encoder_inputs(params: Params) -> list[Path]:
    if params.checkpoint:
        vocabulary = sorted(params.checkpoint.parent.glob("bpe_*.txt.gz"))
        return [_watchable(params.checkpoint, "checkpoint"), *vocabulary]
    return [_watchable(Path(params.encoder), "encoder")] if Path(params.encoder).is_dir() else []


def graph_inputs(params: Params) -> list[Path]:
    paths = {"graph.folder": params.graph.folder, "graph.conceptnet": params.graph.conceptnet}
    return [_watchable(path, key) for key, path in paths.items() if path]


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
