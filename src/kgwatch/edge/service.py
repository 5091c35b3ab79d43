"""`kgwatch watch` as a process: its state, its page and its signals."""

import os
import signal
from collections.abc import Sequence
from pathlib import Path

from kgwatch.bundle.bundle import Bundle
from kgwatch.edge.access import Access
from kgwatch.edge.install import install, seed
from kgwatch.edge.memory import keep_heaps_small
from kgwatch.edge.receivers import Receiver
from kgwatch.edge.settings import WatchSettings
from kgwatch.edge.sources import Source
from kgwatch.edge.state import State
from kgwatch.edge.watcher import Watcher
from kgwatch.edge.web import serve


def run_service(
    sources: Sequence[Source],
    bundle: Bundle,
    state_folder: Path,
    receivers: Sequence[Receiver],
    settings: WatchSettings,
    access: Access,
    seed_from: Path | None,
) -> None:
    keep_heaps_small()
    # First, so that a bundle that cannot score video is not installed. Each thread costs memory.
    encoder = bundle.encoder(min(os.cpu_count() or 1, 2 * len(sources)))
    with State.claim(state_folder) as state:
        listener = access.listen()
        install(state, bundle)
        if seed_from:
            seed(state, seed_from)
        watcher = Watcher(sources, bundle, encoder, state, receivers, settings)
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, lambda *_: setattr(watcher, "stopping", True))
        serve(watcher, access, listener)
        watcher.run()
