"""Events as they are reported and stored, the operator's verdicts, and their retention."""

import json
import sqlite3
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Literal

from kgwatch.edge.store.database import fact, set_fact
from kgwatch.errors import KgwatchError
from kgwatch.inference.alerts import Phase

type EventKind = Literal["alert", "moment", "question", "missed"]
"""Only an alert goes to receivers. A moment is kept for adaptation, and becomes a question if it
is offered for review. A missed incident was marked by an operator."""

_ROW_BYTES = 16_384  # an event's row with its segment, counted towards the size limit
_UNSYNCED = "unsynced IS NOT NULL AND verdict IS NOT NULL"
_MAY_EXPIRE = (
    f"NOT open AND NOT ({_UNSYNCED}) AND number NOT IN (SELECT event FROM evidence "
    "WHERE version IN (SELECT version FROM graphs))"
)


class UnknownEvent(KgwatchError):
    pass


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
    peak_s: float | None = None
    mission: str = ""
    title: str = ""
    peak_score: float = 0.0
    graph_version: int = 0
    concepts: list[str] = field(default_factory=list)
    snapshot: str | None = None
    clip: str | None = None
    clip_start_s: float = 0.0
    main_clip: str | None = None
    interrupted: bool = False

    def message(self) -> str:
        return json.dumps({"message_id": f"{self.id}-{self.sequence}", **asdict(self)})

    @property
    def clip_name(self) -> str:
        """Where the clip is while the event goes on. `clip` names it only once it is whole."""
        return f"media/{self.id}.mp4"

    @property
    def media(self) -> list[str]:
        return [name for name in (self.snapshot, self.clip, self.main_clip) if name]


@dataclass(frozen=True)
class PendingEvent:
    """An event on its way into the state."""

    event: EventRecord
    clock_s: float
    segment: bytes | None = None
    """What the graph saw at the peak, for the adapter once there is a verdict."""
    kind: EventKind = "alert"


@dataclass(frozen=True)
class StoredEvent:
    event: EventRecord
    number: int
    """Rises in the order of arrival, whatever the wall clock does."""
    kind: EventKind
    verdict: bool | None
    verdict_mission: str | None
    """The mission that a confirmation named, if it named one."""

    @property
    def mission(self) -> str:
        return self.verdict_mission or self.event.mission


def _next_number(db: sqlite3.Connection) -> int:
    """One counter numbers events and verdicts, so one number says how much a sync has seen."""
    number = fact(db, "event_counter") + 1
    set_fact(db, "event_counter", number)
    return number


def save_event(db: sqlite3.Connection, folder: Path, entry: PendingEvent) -> None:
    event = entry.event
    # Main clips have a limit of their own, or a few of them would push out many events.
    files = [folder / name for name in event.media if name != event.main_clip]
    db.execute(
        "INSERT INTO events (id, number, kind, camera, mission, time, clock_s, open, body, bytes, "
        "segment) VALUES (:id, :number, :kind, :camera, :mission, :time, :clock_s, :open, :body, "
        ":bytes, :segment) ON CONFLICT (id) DO UPDATE SET "
        "open = :open, body = :body, bytes = :bytes, segment = coalesce(:segment, segment), "
        "mission = coalesce(verdict_mission, :mission), "
        "unsynced = iif(verdict IS NULL, NULL, :number)",
        {
            **vars(event),
            **vars(entry),
            "number": _next_number(db),
            "open": event.type != "end",
            "body": json.dumps(vars(event)),
            "bytes": _ROW_BYTES + sum(file.stat().st_size for file in files if file.exists()),
        },
    )


def select_events(db: sqlite3.Connection, clause: str, *values: object) -> list[StoredEvent]:
    query = f"SELECT body, number, kind, verdict, verdict_mission FROM events {clause}"
    return [
        StoredEvent(EventRecord(**json.loads(body)), number, kind, _as_verdict(verdict), mission)
        for body, number, kind, verdict, mission in db.execute(query, values)
    ]


def _as_verdict(column: int | None) -> bool | None:
    return None if column is None else bool(column)


def latest_events(db: sqlite3.Connection, count: int) -> list[tuple[EventRecord, bool | None]]:
    """Alerts with their verdicts, newest first."""
    found = select_events(db, "WHERE kind = 'alert' ORDER BY number DESC LIMIT ?", count)
    return [(stored.event, stored.verdict) for stored in found]


def open_events(db: sqlite3.Connection) -> list[EventRecord]:
    return [stored.event for stored in select_events(db, "WHERE open ORDER BY number")]


def find_event(db: sqlite3.Connection, event_id: str) -> StoredEvent:
    if found := select_events(db, "WHERE id = ?", event_id):
        return found[0]
    raise UnknownEvent(f"there is no event {event_id!r}: it may have expired")


def claimed_media(db: sqlite3.Connection) -> set[str]:
    """The snapshots and clips of events of every kind."""
    rows = db.execute(
        "SELECT json_extract(body, '$.snapshot'), json_extract(body, '$.clip') FROM events"
    )
    growing = {event.clip_name for event in open_events(db)}
    return growing | {name for row in rows for name in row if name}


def set_verdict(
    db: sqlite3.Connection, event_id: str, verdict: bool | None, mission: str | None = None
) -> None:
    """Confirm an event, perhaps as another mission, dismiss it, or take that back with `None`."""
    stored = find_event(db, event_id)
    named = mission if verdict else None
    if (verdict, named) != (stored.verdict, stored.verdict_mission):
        db.execute(
            "UPDATE events SET verdict = ?, verdict_mission = ?, mission = ?, unsynced = ? "
            "WHERE id = ?",
            (verdict, named, named or stored.event.mission, _next_number(db), event_id),
        )


def reviewed_events(db: sqlite3.Connection) -> list[StoredEvent]:
    """The events that have a verdict, and those whose verdict was taken back, oldest first."""
    return select_events(db, "WHERE verdict IS NOT NULL OR unsynced IS NOT NULL ORDER BY number")


def mark_synced(db: sqlite3.Connection, counter: int) -> None:
    """Let the verdicts expire that were exported when the event counter stood at `counter`."""
    db.execute(
        "UPDATE events SET unsynced = NULL WHERE unsynced <= ? AND verdict IS NOT NULL "
        "AND NOT open",
        (counter,),
    )


def unsynced_verdicts(db: sqlite3.Connection) -> tuple[int, float]:
    """How many there are, and the bytes that their events take."""
    return tuple(
        db.execute(f"SELECT count(*), total(bytes) FROM events WHERE {_UNSYNCED}").fetchone()
    )


def ask(db: sqlite3.Connection, ids: Iterable[str]) -> None:
    """Offer moments for review."""
    query = "UPDATE events SET kind = 'question' WHERE id = ? AND kind = 'moment'"
    db.executemany(query, [(event_id,) for event_id in ids])


def discard(db: sqlite3.Connection, ids: Iterable[str]) -> None:
    """Let moments and unanswered questions go at the next expiry."""
    db.executemany(
        "UPDATE events SET discarded = 1 WHERE id = ? AND kind IN ('moment', 'question')",
        [(event_id,) for event_id in ids],
    )


def add_evidence(db: sqlite3.Connection, version: int, ids: Iterable[str]) -> None:
    """Keep these events, with their clips, for as long as the version that they led to."""
    query = "INSERT OR IGNORE INTO evidence SELECT ?, number FROM events WHERE id = ?"
    db.executemany(query, [(version, event_id) for event_id in ids])


def evidence_of(db: sqlite3.Connection, version: int) -> list[StoredEvent]:
    clause = "WHERE number IN (SELECT event FROM evidence WHERE version = ?) ORDER BY number"
    return select_events(db, clause, version)


def expire_events(db: sqlite3.Connection, before_s: float, max_bytes: float) -> list[str]:
    """Forget events past the age or size limit, unreviewed ones first. Returns their media.

    Verdicts that were never synced, and the evidence for kept versions, stay. They do not count
    towards the size limit, or they would leave no room for new events.
    """
    db.execute("DELETE FROM evidence WHERE version NOT IN (SELECT version FROM graphs)")
    candidates = f"FROM events INDEXED BY events_for_expiry WHERE {_MAY_EXPIRE}"
    old = db.execute(
        f"SELECT number {candidates} AND (clock_s < ? OR discarded AND verdict IS NULL)",
        (before_s,),
    )
    media = _forget(db, [number for (number,) in old])
    excess = db.execute(f"SELECT total(bytes) {candidates}").fetchone()[0] - max_bytes
    surplus = []
    for reviewed in ("verdict IS NULL", "verdict IS NOT NULL"):
        for number, size in db.execute(
            f"SELECT number, bytes {candidates} AND {reviewed} ORDER BY number"
        ):
            if excess <= 0:
                break
            surplus.append(number)
            excess -= size
    return media + _forget(db, surplus)


def _forget(db: sqlite3.Connection, numbers: Iterable[int]) -> list[str]:
    media = []
    for number in numbers:
        (stored,) = select_events(db, "WHERE number = ?", number)
        media += stored.event.media
        if stored.verdict:
            db.execute("DELETE FROM peaks WHERE event = ?", (stored.event.id,))
        db.execute("DELETE FROM events WHERE number = ?", (number,))
    return media
