"""Running stages in this process, with DVC deciding which are stale and recording the results.

`dvc repro` starts a process for each stage, which imports torch anew. It reads and writes the same
dvc.lock, so the two skip the same stages.
"""

import logging
import os
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from kgwatch.data.catalogue import read_catalogue
from kgwatch.errors import KgwatchError
from kgwatch.pipeline.params import Params, read_params
from kgwatch.pipeline.shift_choice import check_shifts
from kgwatch.pipeline.stage_graph import Stage
from kgwatch.pipeline.tracking.store import check_store
from kgwatch.pipeline.workspace import configure, ensure_git

log = logging.getLogger(__name__)


def get_ready(changes: Mapping[str, Any], stages: Sequence[Stage]) -> Params:
    """Refuse now what would otherwise fail after the long work. Needs the workspace's lock."""
    check_store()
    params, _ = read_params(changes)
    if params.data and params.simulate.shifts and "simulate" in (stage.name for stage in stages):
        check_shifts(params.simulate.shifts, read_catalogue(params.data, params.missions).videos)
    ensure_git()
    return configure(changes, stages)


def reproduce(stage: Stage) -> bool:
    """Run a stage unless it is up to date, and say whether it ran."""
    with _declared(stage) as declared:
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
