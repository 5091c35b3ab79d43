"""`kgwatch watch` as a process: its state, its page and its signals."""

import os
import signal
from collections.abc import Sequence
from pathlib import Path

from kgwatch.edge.delivery.receivers import Receiver
from kgwatch.edge.ingest.sources import Source
from kgwatch.edge.memory import keep_heaps_small
from kgwatch.edge.settings import WatchSettings
from kgwatch.edge.store.database import State
from kgwatch.edge.store.install import Seed, install
from kgwatch.edge.watcher import Watcher
from kgwatch.edge.web.access import Access
from kgwatch.edge.web.app import serve
from kgwatch.inference.bundle import Bundle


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
    seed = Seed.read(seed_from, bundle) if seed_from else None
    listener = access.listen()
    with State.claim(state_folder) as state:
        install(state, bundle, seed)
        access = access.with_token(state.folder)
        watcher = Watcher(sources, bundle, encoder, state, receivers, settings)
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, lambda *_: setattr(watcher, "stopping", True))
        serve(watcher, access, listener)
        watcher.run()
