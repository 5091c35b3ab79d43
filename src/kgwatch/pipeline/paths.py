"""Where a workspace keeps its files, and its lock. The workspace is the current folder."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from kgwatch.errors import KgwatchError
from kgwatch.files import remove_scratch

PARAMS = Path("params.yaml")
DVC_FILE = Path("dvc.yaml")
DVC_LOCK = Path("dvc.lock")
MLRUNS = Path("mlruns")
INTERNAL = Path(".kgwatch")

SYNTHETIC = Path("artifacts/synthetic")
DATASET = Path("artifacts/dataset.json")
ENCODER = Path("artifacts/encoder")
EXAMPLES = Path("artifacts/examples")
GRAPHS = Path("artifacts/graphs")
MODEL = Path("artifacts/model")
BUNDLE = Path("artifacts/bundle")

DATA_DOCS = Path("reports/data_docs")
GENERATION = Path("reports/generation.json")
PACKAGING = Path("reports/packaging.json")
METRICS = Path("reports/metrics.json")
VIDEOS = Path("reports/videos.csv")
MISTAKES = Path("reports/mistakes.html")
PLOTS = Path("reports/plots")
EVALUATIONS = Path("reports/evaluations")
SHIFTS = Path("reports/shifts.json")
TUNING = Path("reports/tuning.json")
SHIFT_STEPS = Path("reports/shifts")

CACHE_VARIABLE = "KGWATCH_CACHE"


def cache(kind: str) -> Path:
    """A folder of results that are keyed by content, so that workspaces can share it."""
    return Path(os.environ.get(CACHE_VARIABLE) or INTERNAL / "cache").resolve() / kind


def read_json(path: Path) -> Any:
    return json.loads(path.read_bytes())


def require_workspace() -> None:
    if not PARAMS.is_file():
        raise KgwatchError(
            f"{Path.cwd()} has no {PARAMS}: run `kgwatch init`, or go to a workspace"
        )


@contextmanager
def locked() -> Iterator[None]:
    """Hold the workspace against other runs. The system frees the lock if the process dies."""
    require_workspace()
    lock = FileLock(INTERNAL / "lock")
    try:
        lock.acquire(timeout=0)
    except Timeout:
        raise KgwatchError(f"the workspace {Path.cwd()} is busy with another run") from None
    try:
        for folder in (Path(), BUNDLE.parent, METRICS.parent):
            remove_scratch(folder)
        yield
    finally:
        lock.release()
