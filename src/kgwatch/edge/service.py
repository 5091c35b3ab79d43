"""`kgwatch watch` as a process: its state, its console and its signals."""

import signal
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from kgwatch.edge.memory import keep_heaps_small
from kgwatch.edge.site.loading import Description, make_plan
from kgwatch.edge.site.reloader import Reloader
from kgwatch.edge.store.database import State
from kgwatch.edge.store.install import install
from kgwatch.edge.watcher import Watcher
from kgwatch.edge.web.app import serve


def run_service(site_file: Path | None, options: Mapping[str, Any]) -> None:
    """All that can refuse the command comes before the state is touched."""
    keep_heaps_small()
    reloader = Reloader(site_file, options) if site_file else None
    plan = reloader.first_plan() if reloader else make_plan(Description.read(None, options))
    listener = plan.access.listen()
    with State.claim(plan.site.state) as state:
        install(state, plan.bundle, plan.seed)
        access = plan.access.with_token(state.folder)
        watcher = Watcher(plan, state, access.links)
        del plan  # Or its bundle and encoder would stay in memory after a reload.
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, lambda *_: setattr(watcher, "stopping", True))
        if reloader:
            signal.signal(signal.SIGHUP, lambda *_: setattr(reloader, "asked", True))
            reloader.start(watcher)
        serve(watcher, access, listener)
        watcher.run()
