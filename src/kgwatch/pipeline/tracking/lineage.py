"""What identifies a run in MLflow: a name that a person can read, parameters and hashes."""

import hashlib
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from kgwatch.files import file_hash
from kgwatch.pipeline import paths
from kgwatch.pipeline.params import Params, default_params

_ALWAYS = ("data", "missions", "method", "encoder", "seed", "graph")
_AUTOMATIC = "auto"


def run_name(subject: str, params: Params, seed: int, *sections: str) -> str:
    """The settings that are not the defaults, then the subject, the method and the seed."""
    return ", ".join([*changed_settings(params, *sections), subject, params.method, f"seed {seed}"])


def changed_settings(params: Params, *sections: str) -> list[str]:
    keys = ("encoder", "graph", *sections)
    defaults = default_params().flat(*keys)
    changed = [
        f"{key.removeprefix('train.').removeprefix('adapt.')}={str(value).rpartition('/')[2]}"
        for key, value in params.flat(*keys).items()
        if value != defaults[key] and key != "graph.endpoint"
    ]
    return [*changed, "+".join(params.missions)] if params.missions else changed


def run_params(params: Params, *sections: str) -> dict[str, Any]:
    """Those that vary most come first. MLflow's charts invent a value for a blank, so none is."""
    dataset, index = paths.read_json(paths.DATASET), paths.EXAMPLES / "index.json"
    settings = params.flat(*_ALWAYS, *sections)
    blank = {key: _AUTOMATIC for key in params.flat(*sections) if settings[key] is None}
    facts = {
        "videos": len(paths.read_json(index)["examples"]),
        "data": ", ".join(map(str, params.data or [dataset["name"]])),
        "missions": ", ".join(dataset["missions"]),
        "data_hash": files_hash([index]),
        "graph_hash": files_hash(sorted(paths.GRAPHS.iterdir())),
    }
    return facts | {key: value for key, value in settings.items() if key not in facts} | blank


def trained_params(params: Params) -> dict[str, Any]:
    """The workspace's model, with the values that training really used."""
    used = paths.read_json(paths.MODEL / "model.json")["settings"]
    known = {f"train.{key}": value for key, value in used.items() if value is not None}
    return run_params(params, "train") | known


def files_hash(files: Iterable[Path]) -> str:
    return hashlib.sha256("".join(map(file_hash, files)).encode()).hexdigest()[:12]
