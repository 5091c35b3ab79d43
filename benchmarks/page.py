"""The review page's requests on a new box and on a full one, against its static front page."""

import functools
import timeit
from pathlib import Path

from benchmarks.timing import report
from kgwatch.edge.store.database import State
from kgwatch.edge.store.events import Entry, Event, save_event
from rig.watch import Watch

REQUESTS = ("api/status", "api/events", "api/graph", "api/graph/1/0.png", "metrics")


def time_page(bundle: Path, scratch: Path) -> None:
    for events in (12, 12_000):
        with State.claim(scratch / f"page-{events}") as state, state.writing() as db:
            for number in range(events):
                event = Event(f"{number:016x}", "door", "2000-01-01", number, 0.5, "end")
                save_event(db, state.folder, Entry(event, 0.0, bytes(4400)))
        # A device that is not there keeps the box running, and idle.
        with Watch(bundle, state.folder, "/dev/v4l/none") as watch:
            for path in REQUESTS:
                pairs = [(_wall_s(watch, path), _wall_s(watch, "")) for _ in range(3)]
                report(f"/{path} with {events} events / the front page", pairs, "s wall")


def _wall_s(watch: Watch, path: str) -> float:
    status, text = watch.request(path)
    assert status == 200, text
    return timeit.timeit(functools.partial(watch.request, path), number=10) / 10
