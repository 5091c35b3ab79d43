"""Making a workspace, and bringing its files in line with the parameters."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from kgwatch.files import atomic_write
from kgwatch.pipeline import paths
from kgwatch.pipeline.dvc_file import dvc_text
from kgwatch.pipeline.params import TEMPLATE, Params, read_params
from kgwatch.pipeline.stage_graph import STAGES, Stage

_IGNORED = {
    ".gitignore": [
        *("/.kgwatch/cache/", "/.kgwatch/lock", "/artifacts/", "/mlruns/*", "/reports/"),
        *("/reviewed/", "/state/"),  # a box's footage
    ],
    ".dvc/.gitignore": ["/cache", "/config.local", "/tmp"],
    ".dvcignore": ["__pycache__/", ".venv/", "/.kgwatch/cache/", "/mlruns/"],
}
_DVC_CONFIG = "[core]\n    analytics = false\n    check_update = false\n"


def init_workspace() -> None:
    """Add whatever a workspace needs to the current folder, and overwrite nothing."""
    _create(paths.PARAMS, TEMPLATE.read_text(encoding="utf-8"))
    with paths.locked():
        _create(Path(".dvc/config"), _DVC_CONFIG)
        _create(Path("graphs/.gitkeep"), "")
        paths.MLRUNS.mkdir(exist_ok=True)
        ensure_git()
        configure({})


def configure(changes: Mapping[str, Any], stages: Sequence[Stage] = STAGES) -> Params:
    """Apply `changes` to params.yaml and declare the stages. A mistake changes neither file."""
    params, params_text = read_params(changes)
    for path, text in {paths.PARAMS: params_text, paths.DVC_FILE: dvc_text(params, stages)}.items():
        if text is not None:
            with atomic_write(path) as scratch:
                scratch.write_text(text, encoding="utf-8")
    return params


def ensure_git() -> None:
    """DVC's experiments and diffs need a git repository that tracks the workspace."""
    from scmrepo.exceptions import SCMError
    from scmrepo.git import Git

    for name, patterns in _IGNORED.items():
        _append_missing(Path(name), patterns)
    try:
        with Git(".", search_parent_directories=True) as git:
            if not git.is_ignored(str(paths.DVC_FILE.resolve())):
                return
    except SCMError:
        pass
    Git.init(".").close()


def _create(path: Path, text: str) -> None:
    if not path.exists():
        with atomic_write(path) as scratch:
            scratch.write_text(text, encoding="utf-8")


def _append_missing(path: Path, patterns: Sequence[str]) -> None:
    content = path.read_bytes() if path.exists() else b""
    missing = [line for line in map(str.encode, patterns) if line not in content.splitlines()]
    if missing:
        path.parent.mkdir(exist_ok=True)
        with path.open("ab") as file:
            opening = b"\n" if content and not content.endswith(b"\n") else b""
            file.write(opening + b"\n".join(missing) + b"\n")
