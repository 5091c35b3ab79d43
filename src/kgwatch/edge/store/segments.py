"""The box's memory for adaptation: segments of footage, and the verdicts on its events."""

import sqlite3
from collections.abc import Iterable
from dataclasses import replace

from kgwatch.adaptation.segments import Memory, Segment
from kgwatch.adaptation.settings import AdaptSettings
from kgwatch.edge.store.database import fact
from kgwatch.edge.store.events import discard
from kgwatch.edge.store.versions import vetoes

_MOST_REVIEWED = 1000


def add_segments(db: sqlite3.Connection, now_s: float, segments: Iterable[bytes]) -> None:
    db.executemany("INSERT INTO segments VALUES (?, ?)", [(now_s, body) for body in segments])


def load_memory(db: sqlite3.Connection, now_s: float) -> Memory:
    """For the bundle in force. A question counts as reviewed, and so does a verdict taken back."""
    segments = [Segment.from_bytes(body) for (body,) in db.execute("SELECT body FROM segments")]
    alerts = {event for (event,) in db.execute("SELECT id FROM events WHERE kind = 'alert'")}
    segments = [replace(s, alerted=True) if s.id in alerts else s for s in segments]
    rows = db.execute(
        "SELECT id, segment, verdict, mission, "
        "json_extract(body, '$.threshold') AS threshold FROM events WHERE segment IS NOT NULL "
        "AND (verdict IS NOT NULL OR unsynced IS NOT NULL OR kind = 'question') "
        "ORDER BY number DESC LIMIT ?",
        (_MOST_REVIEWED,),
    ).fetchall()
    reviewed = [
        replace(
            Segment.from_bytes(row["segment"]),
            id=row["id"],
            verdict=None if row["verdict"] is None else bool(row["verdict"]),
            mission=row["mission"],
            threshold=row["threshold"],
            alerted=row["id"] in alerts,
        )
        for row in reversed(rows)
    ]
    return Memory.of(now_s, segments, reviewed, vetoes(db, fact(db, "bundle")))


def expire_segments(db: sqlite3.Connection, now_s: float, settings: AdaptSettings) -> None:
    db.execute("DELETE FROM segments WHERE clock_s < ?", (now_s - settings.memory_s,))


def discard_clips(db: sqlite3.Connection, memory: Memory, settings: AdaptSettings) -> None:
    """Let go the clips of moments that are no longer recent, or that a better one replaced."""
    since_s = memory.now_s - settings.recent_s
    wanted = {moment.id for moment in memory.moments if moment.time_s > since_s}
    latest_s = {moment.camera: moment.time_s for moment in memory.moments}
    rows = db.execute("SELECT id, camera, clock_s FROM events WHERE kind = 'moment'").fetchall()
    # What came after a camera's latest moment belongs to a slot that is still open.
    closed = (e for e, camera, clock_s in rows if clock_s < latest_s.get(camera, since_s))
    discard(db, [event for event in closed if event not in wanted])
