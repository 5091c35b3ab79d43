"""The stored segments of footage that adaptation learns from."""

import sqlite3
from collections.abc import Iterable
from dataclasses import replace

from kgwatch.adaptation.segments import Segment
from kgwatch.adaptation.settings import AdaptSettings

_THINNING = 23  # a prime, so that it does not pick the same few of the cameras every time


def add_segments(db: sqlite3.Connection, now_s: float, segments: Iterable[bytes]) -> None:
    db.executemany("INSERT INTO segments VALUES (?, ?)", [(now_s, body) for body in segments])


def stored_segments(db: sqlite3.Connection, since_s: float) -> list[Segment]:
    """The even sample of footage and the peaks of reviewed events, oldest first."""
    segments = [Segment.from_bytes(body) for (body,) in db.execute("SELECT body FROM segments")]
    reviewed = db.execute(
        "SELECT segment, verdict FROM events WHERE verdict IS NOT NULL AND segment IS NOT NULL"
    )
    segments += [replace(Segment.from_bytes(body), verdict=bool(v)) for body, v in reviewed]
    return sorted((s for s in segments if s.time_s >= since_s), key=lambda s: s.time_s)


def thin_segments(db: sqlite3.Connection, now_s: float, settings: AdaptSettings) -> None:
    """Keep the latest segments, and one in `_THINNING` of those before as the cameras' past."""
    db.execute(
        "DELETE FROM segments WHERE clock_s < :past_s "
        "OR rowid % :thinning AND rowid <= (SELECT max(rowid) FROM segments) - :most",
        {"past_s": now_s - settings.past_s, "thinning": _THINNING, "most": settings.max_segments},
    )
