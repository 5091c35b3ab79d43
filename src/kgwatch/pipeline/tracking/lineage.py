"""What identifies a run in MLflow: a name that a person can read, parameters and hashes."""

import hashlib
from pathlib import Path
from typing import Any

from kgwatch.files import file_hash
from kgwatch.pipeline import paths
from kgwatch.pipeline.params import Params

_ALWAYS = ("data", "missions", "method", "encoder", "seed", "graph")


def run_name(subject: str, params: Params, seed: int, *sections: str) -> str:
    """Runs that differ in a setting of these sections differ in name."""
    changed = [
        f"{key}={value}"
        for section in sections
        for key, value in getattr(params, section).model_dump(exclude_defaults=True).items()
    ]
    return ", ".join([subject, params.method, f"seed {seed}", *changed])[:200]


def run_params(params: Params, *sections: str) -> dict[str, Any]:
    dataset = paths.read_json(paths.DATASET)
    return params.flat(*_ALWAYS, *sections) | {
        "data": ", ".join(map(str, params.data or [dataset["name"]])),
        "missions": ", ".join(dataset["missions"]),
        "data_hash": _folder_hash(paths.EXAMPLES),
        "graph_hash": _folder_hash(paths.GRAPHS),
    }


def _folder_hash(folder: Path) -> str:
    hashes = "".join(file_hash(path) for path in sorted(folder.iterdir()))
    return hashlib.sha256(hashes.encode()).hexdigest()[:12]
