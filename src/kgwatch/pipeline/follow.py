"""Doing work again after each edit, in one process: its imports are most of a short run."""

import logging
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

from kgwatch.errors import KgwatchError
from kgwatch.pipeline import paths
from kgwatch.pipeline.params import read_params

log = logging.getLogger(__name__)

_LOOK_EVERY_S = 0.3


def follow_edits(work: Callable[[], None]) -> NoReturn:
    """Until it is interrupted. A refusal is only told, since the next edit may mend its cause."""
    graphs = None
    while True:
        with suppress(KgwatchError):
            graphs = read_params({})[0].graph.folder
        before = _times_of_edits(graphs)
        try:
            work()
        except KgwatchError as error:
            log.error("kgwatch: %s", error)
        log.info("Waiting for an edit of %s or of a graph. Ctrl-C ends this.", paths.PARAMS)
        while _times_of_edits(graphs) == before:
            time.sleep(_LOOK_EVERY_S)


def _times_of_edits(graphs: Path | None) -> dict[Path, int]:
    times = {}
    for path in (paths.PARAMS, *(graphs.glob("[!.]*") if graphs else ())):
        with suppress(FileNotFoundError):  # An editor saves by replacing the file.
            times[path] = path.stat().st_mtime_ns
    return times
