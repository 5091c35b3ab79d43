"""A box's state folder: one SQLite file, a lock, and the media of its events."""

import json
import sqlite3
import uuid
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, Self

from filelock import FileLock, Timeout

from kgwatch.errors import KgwatchError

FORMAT_VERSION = 1

_TABLES = """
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


class StateError(KgwatchError):
    """The state could not be read or written: a full disk, for example."""


class State:
    """Each transaction has its own connection, so any thread or process may start one.

    The journal is SQLite's default and not a write-ahead log: reading then needs no free space.
    """

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.media = folder / "media"
        self._file = folder / "state.db"

    @classmethod
    def open(cls, folder: Path) -> Self:
        """An existing state, whether or not it is being watched."""
        state = cls(folder)
        if not state._file.is_file():
            raise KgwatchError(f"{folder} is not a state folder: it has no state.db")
        state._check_format()
        return state

    @classmethod
    @contextmanager
    def claim(cls, folder: Path) -> Iterator[Self]:
        """Hold the state for one `watch`, creating it if it is new."""
        state = cls(folder)
        lock = FileLock(folder / "watch.lock")
        try:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            state.media.mkdir(mode=0o700, exist_ok=True)
            lock.acquire(blocking=False)
            state._file.touch(mode=0o600)
        except Timeout:
            raise KgwatchError(f"another kgwatch watch is using {folder}") from None
        except OSError as error:
            raise StateError(f"cannot use {folder} for the state: {error.strerror}") from None
        try:
            with state.writing() as db:
                if not db.execute("SELECT 1 FROM sqlite_master").fetchone():
                    for statement in _TABLES.split(";"):
                        db.execute(statement)
                    db.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
                    set_fact(db, "box", uuid.uuid4().hex[:12])
            state._check_format()
            yield state
        finally:
            lock.release()

    @contextmanager
    def reading(self) -> Iterator[sqlite3.Connection]:
        yield from self._transaction("BEGIN", "read")

    @contextmanager
    def writing(self) -> Iterator[sqlite3.Connection]:
        yield from self._transaction("BEGIN IMMEDIATE", "write")

    def _transaction(self, begin: str, action: str) -> Iterator[sqlite3.Connection]:
        try:
            with closing(sqlite3.connect(self._file, isolation_level=None, timeout=10)) as db:
                db.row_factory = sqlite3.Row
                db.execute("PRAGMA synchronous = EXTRA")
                db.execute(begin)
                yield db
                db.execute("COMMIT")
        except sqlite3.DatabaseError as error:
            raise StateError(f"cannot {action} {self._file}: {error}") from None

    def _check_format(self) -> None:
        with self.reading() as db:
            found = db.execute("PRAGMA user_version").fetchone()[0]
        if found != FORMAT_VERSION:
            raise KgwatchError(
                f"{self._file} has format {found}; this kgwatch reads format {FORMAT_VERSION}"
            )


def fact(db: sqlite3.Connection, name: str, default: Any = None) -> Any:
    row = db.execute("SELECT value FROM facts WHERE name = ?", (name,)).fetchone()
    return json.loads(row["value"]) if row else default


def set_fact(db: sqlite3.Connection, name: str, value: object) -> None:
    db.execute("REPLACE INTO facts VALUES (?, ?)", (name, json.dumps(value)))
