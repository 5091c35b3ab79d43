"""Noticing that the site file or its bundle has changed, and checking it beside the scoring."""

import gc
import logging
import threading
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from kgwatch.edge.site.loading import Description, Plan, make_plan
from kgwatch.edge.watcher import Watcher
from kgwatch.errors import KgwatchError

log = logging.getLogger(__name__)

LOOK_EVERY_S = 1.0


class Reloader:
    """A change counts once two looks in a row agree, so a copy in progress is left to finish."""

    def __init__(self, file: Path, options: Mapping[str, Any]) -> None:
        self.asked = False
        """Set from a signal handler to read the file again although it looks unchanged."""
        self._file = file
        self._options = options
        self._watched = [file]
        self._tried = self._seen = self._signature()

    def first_plan(self) -> Plan:
        return make_plan(self._describe())

    def start(self, watcher: Watcher) -> None:
        def loop() -> None:
            while True:
                time.sleep(LOOK_EVERY_S)
                self.look(watcher)

        threading.Thread(target=loop, daemon=True).start()

    def look(self, watcher: Watcher) -> None:
        before, self._seen = self._seen, self._signature()
        if not self.asked and (self._seen != before or self._seen == self._tried):
            return
        self.asked = False
        try:
            watcher.take_up(make_plan(self._describe(), watcher.plan))
        except Exception as error:
            watcher.refusal = str(error)
            is_bug = not isinstance(error, KgwatchError)
            log.warning("%s. The box runs on as it was", error, exc_info=is_bug)
        else:
            watcher.refusal = None
            log.info("took up %s", self._file)
        gc.collect()  # A model that is no longer used holds threads and much memory until then.

    def _describe(self) -> Description:
        """Each look is taken before its read, so a change during the read is noticed later."""
        self._tried = self._signature()
        described = Description.read(self._file, self._options)
        self._watched = [self._file, described.site().bundle]
        self._tried = self._seen = [self._tried[0], *self._signature()[1:]]
        return described

    def _signature(self) -> list[object]:
        found: list[object] = []
        for root in self._watched:
            stats = []
            with suppress(OSError):
                for path in sorted(root.rglob("*")) if root.is_dir() else [root]:
                    stat = path.stat()
                    stats.append((path, stat.st_ino, stat.st_size, stat.st_ctime_ns))
            found.append(stats)
        return found
