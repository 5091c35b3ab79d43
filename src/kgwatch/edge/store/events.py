"""Events as they are reported and stored, the operator's verdicts, and their retention."""

import json
import sqlite3
from dataclasses import asdict, dataclass, field
from pathlib import Path

from kgwatch.errors import KgwatchError
from kgwatch.inference.alerts import Phase

_ROW_BYTES = 16_384  # an event's row with its segment, counted towards the size limit


@dataclass(frozen=True)
class EventRecord:
    """An event as of its latest message. docs/edge.md describes the fields."""

    id: str
    camera: str
    time: str
    start_s: float
    threshold: float
    type: Phase = "start"
    sequence: int = 0
    end_s: float = 0.0
    mission: str = ""
    title: str = ""
    peak_score: float = 0.0
    graph_version: int = 0
    concepts: list[str] = field(default_factory=list)
    snapshot: str | None = None
    clip: str | None = None
    interrupted: bool = False

    def message(self) -> str:
        return json.dumps({"message_id": f"{self.id}-{self.sequence}", **asdict(self)})

    @property
    def media(self) -> list[str]:
        return [name for name in (self.snapshot, self.clip) if name]


@dataclass(frozen=True)
class PendingEvent:
    """An event on its way into the state."""

    event: EventRecord
    clock_s: float
    segment: bytes | None = None
    """What the graph saw at the peak, for the adapter once there is a verdict."""


def save_event(db: sqlite3.Connection, folder: Path, entry: PendingEvent) -> None:
    event = entry.event
    files = [folder / name for name in event.media]
    size = _ROW_BYTES + sum(file.stat().st_size for file in files if file.exists())
    body = json.dumps(asdict(event))
    db.execute(
        "INSERT INTO events VALUES (?, ?, ?, ?, ?, NULL, ?) ON CONFLICT (id) DO UPDATE SET "
        "open = excluded.open, body = excluded.body, bytes = excluded.bytes, "
        "segment = coalesce(excluded.segment, segment)",
        (event.id, entry.clock_s, event.type != "end", body, size, entry.segment),
    )


def _select(
    db: sqlite3.Connection, clause: str, *values: object
) -> list[tuple[EventRecord, bool | None]]:
    rows = db.execute(f"SELECT body, verdict FROM events {clause}", values)
    return [
        (EventRecord(**json.loads(body)), None if verdict is None else bool(verdict))
        for body, verdict in rows
    ]


def latest_events(
    db: sqlite3.Connection, count: int, skip: int = 0
) -> list[tuple[EventRecord, bool | None]]:
    """Events with their verdicts, newest first."""
    return _select(db, "ORDER BY rowid DESC LIMIT ? OFFSET ?", count, skip)


def open_events(db: sqlite3.Connection) -> list[EventRecord]:
    return [event for event, _ in _select(db, "WHERE open ORDER BY rowid")]


def find_event(db: sqlite3.Connection, event_id: str) -> tuple[EventRecord, bool | None]:
    if found := _select(db, "WHERE id = ?", event_id):
        return found[0]
    raise KgwatchError(f"there is no event {event_id!r}")


def set_verdict(db: sqlite3.Connection, event_id: str, verdict: bool | None) -> None:
    """Confirm an event, dismiss it, or take that back with `None`."""
    find_event(db, event_id)
    db.execute("UPDATE events SET verdict = ? WHERE id = ?", (verdict, event_id))


def expire_events(db: sqlite3.Connection, before_s: float, max_bytes: float) -> list[str]:
    """Forget events past the age or size limit, unreviewed ones first. Returns their media."""
    expired = db.execute(
        "SELECT id FROM (SELECT id, open, clock_s, sum(bytes) OVER "
        "(ORDER BY verdict IS NULL, rowid DESC) AS total FROM events) "
        "WHERE NOT open AND (clock_s < ? OR total > ?)",
        (before_s, max_bytes),
    ).fetchall()
    media = []
    for (event_id,) in expired:
        event, verdict = find_event(db, event_id)
        media += event.media
        if verdict:
            db.execute("DELETE FROM peaks WHERE event = ?", (event_id,))
        db.execute("DELETE FROM events WHERE id = ?", (event_id,))
    return media
