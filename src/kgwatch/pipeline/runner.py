"""Running stages in this process, with DVC deciding which are stale and recording the results.

`dvc repro` starts a process for each stage, which imports torch anew. It reads and writes the same
dvc.lock, so the two skip the same stages.
"""

import logging
import os
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from kgwatch.data.catalogue import read_catalogue
from kgwatch.data.data_docs import data_docs
from kgwatch.data.sources import data_name
from kgwatch.errors import KgwatchError
from kgwatch.files import atomic_write, naming_a_full_disk
from kgwatch.pipeline import paths
from kgwatch.pipeline.inputs import require_sources
from kgwatch.pipeline.params import Params, read_params
from kgwatch.pipeline.shift_choice import check_shifts
from kgwatch.pipeline.stage_graph import Stage
from kgwatch.pipeline.tracking.store import check_store
from kgwatch.pipeline.workspace import configure, ensure_git

log = logging.getLogger(__name__)


@contextmanager
def ready(changes: Mapping[str, Any], stages: Sequence[Stage]) -> Iterator[Params]:
    """Hold the workspace, with `changes` applied and the stages declared.

    What would fail after the long work is refused now. If the block is refused before any stage
    has finished, the changes are taken back.
    """
    with paths.locked():
        params, _ = read_params(changes)
        check_store()
        _check_data(params, [stage.name for stage in stages])
        ensure_git()
        before, finished = _contents(paths.PARAMS, paths.DVC_FILE), _contents(paths.DVC_LOCK)
        try:
            yield configure(changes, stages)
        except KgwatchError:
            if changes and _contents(paths.DVC_LOCK) == finished:
                for path, content in before.items():
                    with atomic_write(path) as scratch:
                        scratch.write_bytes(content)
            raise


def reproduce(stage: Stage) -> bool:
    """Run a stage unless it is up to date, and say whether it ran."""
    with naming_a_full_disk(Path.cwd()), _declared(stage) as declared:
        if not declared.changed():
            log.info("%s: unchanged", stage.title)
            return False
        # Before the work, so that a video that arrives meanwhile counts as new next time.
        declared.save_deps()
        params, _ = read_params({})
        log.info("%s", stage.title)
        started = time.monotonic()
        declared.unprotect_outs()
        stage.run(params)
        declared.save_outs()
        declared.commit()
        declared.dump(update_pipeline=False)
        log.info("  done in %.0f s", time.monotonic() - started)
        return True


def _check_data(params: Params, stages: Sequence[str]) -> None:
    if not params.data or "prepare" not in stages:
        return
    try:
        require_sources(params.data)
        videos = read_catalogue(params.data, params.missions).videos
    except KgwatchError:
        with data_docs(paths.DATA_DOCS, data_name(params.data)):
            raise
    if params.simulate.shifts and "simulate" in stages:
        check_shifts(params.simulate.shifts, videos)


def _contents(*files: Path) -> dict[Path, bytes]:
    return {path: path.read_bytes() for path in files if path.exists()}


@contextmanager
def _declared(stage: Stage) -> Iterator[Any]:
    from dvc.exceptions import DvcException
    from dvc.repo import Repo, lock_repo

    logging.getLogger("dvc").setLevel(logging.ERROR)
    try:
        with Repo(os.curdir) as repo, lock_repo(repo), repo.scm_context(quiet=True):
            yield repo.stage.load_one(name=stage.name)
    except DvcException as error:
        raise KgwatchError(f"DVC: {error}") from error
