"""Writing the stage graph out as dvc.yaml."""

import os
import sysconfig
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import yaml

import kgwatch
from kgwatch.errors import KgwatchError
from kgwatch.pipeline import paths
from kgwatch.pipeline.params import Params
from kgwatch.pipeline.stage_graph import Stage
from kgwatch.video.container import printable

_HEADER = "# kgwatch rewrites its own stages here from its stage graph, and keeps any others.\n"
_METRICS = [paths.METRICS, paths.SHIFT_STEPS / "auc.json"]
_PLOTS = [
    {"ROC": {"x": "false_positive_rate", "y": {f"{paths.PLOTS}/roc.json": "true_positive_rate"}}},
    *(
        f"{paths.PLOTS}/{name}.png"
        for name in ("events", "precision_recall", "class_auc", "scores")
    ),
    f"{paths.SHIFT_STEPS}/auc.png",
]


def dvc_text(params: Params, stages: Sequence[Stage]) -> str | None:
    """The text that dvc.yaml must hold to declare these stages, or None if it does already."""
    before = _read()
    code, programs = _reach_installation()
    declared = {stage.name: _declare(stage, params, code, programs) for stage in stages}
    after = before | {"stages": before.get("stages", {}) | declared}
    after.setdefault("metrics", [str(path) for path in _METRICS])
    after.setdefault("plots", _PLOTS)
    return None if after == before else _HEADER + yaml.safe_dump(after, sort_keys=False)


def _declare(stage: Stage, params: Params, code: Path, programs: Path) -> dict[str, Any]:
    inputs = [path for find in stage.inputs for path in find(params)]
    hashable = [path for path in inputs if _dvc_can_hash(path)]
    deps = [*hashable, *stage.deps, *(code / source for source in stage.source)]
    entry = {
        "desc": stage.title,
        "cmd": f'PATH="{programs}:$PATH" kgwatch {stage.name} --no-dvc',
        "deps": [str(path).replace("${", r"\${") for path in deps],
        "params": list(stage.params),
        # Without `persist`, DVC deletes the last good output before a run that may fail.
        "outs": [{str(path): {"persist": True}} for path in stage.outs],
        "always_changed": hashable != inputs,
    }
    return {key: value for key, value in entry.items() if value}


def _dvc_can_hash(path: Path) -> bool:
    """It fails on a name that is not UTF-8. A stage with such an input runs every time."""
    return all(printable(file) == str(file) for file in (path, *path.rglob("*")))


def _reach_installation() -> tuple[Path, Path]:
    """kgwatch's code and programs, by paths that are the same on every machine.

    Outside kgwatch's own checkout these are links, so an upgrade reruns what it changes.
    """
    code, in_checkout = Path(kgwatch.__file__).parent, Path("src/kgwatch")
    if in_checkout.resolve() == code.resolve():
        return in_checkout, Path(".venv/bin")
    return _link("code", code), _link("bin", Path(sysconfig.get_path("scripts")))


def _link(name: str, target: Path) -> Path:
    link = paths.INTERNAL / name
    if link.resolve() != target.resolve():
        link.unlink(missing_ok=True)
        inside = target.is_relative_to(Path.cwd())
        link.symlink_to(os.path.relpath(target, paths.INTERNAL) if inside else target)
    return link


def _read() -> dict[str, Any]:
    try:
        content = yaml.safe_load(paths.DVC_FILE.read_bytes()) if paths.DVC_FILE.exists() else {}
    except yaml.YAMLError:
        content = None
    if not isinstance(content, dict) or not isinstance(content.get("stages", {}), dict):
        raise KgwatchError(f"{paths.DVC_FILE} is not a valid pipeline: mend it, or delete it")
    return content
