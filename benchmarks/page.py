"""The console's requests on a new box and on a full one, against its static front page.

python -m benchmarks.page BUNDLE
"""

import functools
import sqlite3
import sys
import tempfile
import timeit
from datetime import UTC, datetime, timedelta
from pathlib import Path

from benchmarks.timing import cpu_of, report
from kgwatch.edge.store.database import State
from kgwatch.edge.store.events import (
    EventRecord,
    PendingEvent,
    expire_events,
    save_event,
    set_verdict,
)
from rig.watch import Watch

REQUESTS = (
    "api/status",
    "api/summary",
    "api/events",
    "api/events?camera=camera3&mission=Gun&verdict=unreviewed",
    "api/events?since=2030-01-01T00:00:00Z&until=2030-01-01T00:05:00Z",
    "api/history",
    "api/graph/1/0.png",
    "metrics",
)
_MISSIONS = ("Fighting", "Gun", "Stealing")


def time_page(bundle: Path, scratch: Path) -> None:
    for events in (100, 100_000):
        with State.claim(scratch / f"page-{events}") as state:
            _fill(state, events)
            with state.writing() as db:
                expiry = functools.partial(expire_events, db, 0, 1e12)
                read = functools.partial(_read_every_row, db)
                pairs = [(cpu_of(expiry), cpu_of(read)) for _ in range(3)]
                report(f"Looking for expired events among {events} / reading them all", pairs)
        # A device that is not there keeps the box running, and idle.
        with Watch(bundle, state.folder, "/dev/v4l/none", "--keep-mb", 10_000) as watch:
            for path in REQUESTS:
                pairs = [(_wall_s(watch, path), _wall_s(watch, "")) for _ in range(3)]
                report(f"/{path} with {events} events / the front page", pairs, "s wall")


def _fill(state: State, events: int) -> None:
    """Sixteen cameras, an event every 20 s, and a verdict on one in ten."""
    first = datetime(2030, 1, 1, tzinfo=UTC)
    with state.writing() as db:
        for number in range(events):
            time = (first + timedelta(seconds=20 * number)).isoformat(timespec="milliseconds")
            camera, mission = f"camera{number % 16}", _MISSIONS[number % 3]
            event = EventRecord(f"{number:016x}", camera, time, 0, 0.5, "end", mission=mission)
            save_event(db, state.folder, PendingEvent(event, 0.0, bytes(4400)))
            if number % 10 == 0:
                set_verdict(db, event.id, number % 20 == 0)


def _read_every_row(db: sqlite3.Connection) -> None:
    db.execute("SELECT sum(length(body)) FROM events").fetchone()


def _wall_s(watch: Watch, path: str) -> float:
    status, text = watch.request(path)
    assert status == 200, text
    return timeit.timeit(functools.partial(watch.request, path), number=10) / 10


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        time_page(Path(sys.argv[1]), Path(folder))
