"""The tables of a state. A new state is made as format 1 and then migrated, like an old one."""

import hashlib
import sqlite3
from collections.abc import Callable

FORMAT_VERSION = 2

_FORMAT_1 = """
CREATE TABLE facts (name TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE graphs (
    version INTEGER PRIMARY KEY AUTOINCREMENT, bundle TEXT NOT NULL, parent INTEGER,
    undone INTEGER NOT NULL DEFAULT 0, words TEXT NOT NULL, drift TEXT NOT NULL,
    knowledge BLOB NOT NULL, normal_scores BLOB NOT NULL);
CREATE TABLE history (
    step INTEGER PRIMARY KEY AUTOINCREMENT, time TEXT NOT NULL, kind TEXT NOT NULL,
    version INTEGER NOT NULL, reason TEXT NOT NULL, details TEXT NOT NULL);
CREATE TABLE events (
    id TEXT PRIMARY KEY, clock_s REAL NOT NULL, open INTEGER NOT NULL, body TEXT NOT NULL,
    bytes INTEGER NOT NULL, verdict INTEGER, segment BLOB);
CREATE TABLE outbox (number INTEGER PRIMARY KEY, receiver TEXT NOT NULL, body TEXT NOT NULL);
CREATE TABLE cameras (
    name TEXT PRIMARY KEY, clock_s REAL NOT NULL, time_s REAL NOT NULL, normal BLOB NOT NULL);
CREATE TABLE peaks (camera TEXT NOT NULL, surprise REAL NOT NULL, event TEXT);
CREATE INDEX peaks_by_camera ON peaks (camera);
CREATE TABLE segments (clock_s REAL NOT NULL, body BLOB NOT NULL)
"""


def checksum(*parts: bytes) -> bytes:
    return hashlib.sha256(b"".join(parts)).digest()


def _add_checksums(db: sqlite3.Connection) -> None:
    db.create_function("checksum", -1, checksum)
    db.execute(
        "UPDATE graphs SET checksum = "
        "checksum(CAST(words AS BLOB), CAST(drift AS BLOB), graph_state, normal_scores)"
    )


_TO_FORMAT_2: list[str | Callable[[sqlite3.Connection], None]] = [
    "ALTER TABLE graphs RENAME COLUMN knowledge TO graph_state",
    "ALTER TABLE events ADD COLUMN number INTEGER",
    "ALTER TABLE events ADD COLUMN kind TEXT NOT NULL DEFAULT 'alert'",
    "ALTER TABLE events ADD COLUMN camera TEXT",
    "ALTER TABLE events ADD COLUMN mission TEXT",
    "ALTER TABLE events ADD COLUMN time TEXT",
    "ALTER TABLE events ADD COLUMN verdict_mission TEXT",
    "ALTER TABLE events ADD COLUMN unsynced INTEGER",
    "ALTER TABLE events ADD COLUMN discarded INTEGER NOT NULL DEFAULT 0",
    """UPDATE events SET number = rowid, unsynced = iif(verdict IS NULL, NULL, rowid),
        camera = json_extract(body, '$.camera'), mission = json_extract(body, '$.mission'),
        time = json_extract(body, '$.time'),
        body = json_set(body, '$.clip_start_s', max(0, json_extract(body, '$.start_s') - 4))""",
    "INSERT INTO facts SELECT 'event_counter', coalesce(max(rowid), 0) FROM events",
    # Rows are large, so each index holds every column that its queries read.
    "CREATE INDEX events_for_lists ON events (number, kind, verdict, camera, mission, time)",
    "CREATE INDEX events_for_counts ON events (kind, verdict, camera, mission, time)",
    """CREATE INDEX events_for_expiry
        ON events (number, clock_s, bytes, open, verdict, unsynced, discarded)""",
    "CREATE INDEX events_unsynced ON events (unsynced, verdict, bytes) WHERE unsynced IS NOT NULL",
    "CREATE INDEX events_open ON events (number) WHERE open",
    "CREATE INDEX peaks_in_events ON peaks (camera, event) WHERE event IS NOT NULL",
    "CREATE TABLE evidence (version INTEGER, event INTEGER, PRIMARY KEY (version, event))",
    "ALTER TABLE graphs ADD COLUMN checksum BLOB",
    _add_checksums,
    """CREATE TABLE event_segments_aside (
        owner TEXT, event TEXT, segment BLOB NOT NULL, PRIMARY KEY (owner, event))""",
]
"""Single SQL statements, or functions for what SQL cannot do. They run in this order."""


def format_of(db: sqlite3.Connection) -> int:
    """0 for an empty file."""
    return db.execute("PRAGMA user_version").fetchone()[0]


def migrate(db: sqlite3.Connection) -> None:
    """Bring an empty or format-1 database to the present format, in the caller's transaction."""
    creation = _FORMAT_1.split(";") if format_of(db) == 0 else []
    for step in (*creation, *_TO_FORMAT_2):
        if isinstance(step, str):
            db.execute(step)
        else:
            step(db)
    db.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
