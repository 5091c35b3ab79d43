"""A box's state folder: one SQLite file, a lock, and the media of its events."""

import json
import sqlite3
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import Any, Self

from filelock import FileLock, Timeout

from kgwatch.edge.store.schema import FORMAT_VERSION, format_of, migrate
from kgwatch.errors import KgwatchError
from kgwatch.files import keep_out_of_git

_RECOVERY = "Put a backup in its place, or move it away to start anew: clips and snapshots stay"
_DAMAGE = ("SQLITE_CORRUPT", "SQLITE_NOTADB")
_OWN_FILES = ("/*.db*", "/media/", "/token", "/watch.lock")


class StateError(KgwatchError):
    """The state could not be read or written: a full disk, for example."""


class State:
    """Each transaction has its own connection, so any thread or process may start one.

    The journal is SQLite's default and not a write-ahead log: reading then needs no free space.

    An older format is migrated as part of the first transaction that writes. Until then, reading
    sees a migrated copy, so a command that only reads, or is refused, leaves the file as it was.
    """

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.media = folder / "media"
        self._file = folder / "state.db"
        self._lock = FileLock(folder / "watch.lock", blocking=False, thread_local=False)

    @classmethod
    def open(cls, folder: Path) -> Self:
        """An existing state, whether or not it is being watched."""
        state = cls(folder)
        if not state._file.is_file() or not state._file.stat().st_size:
            raise KgwatchError(f"{folder} is not a state folder: its state.db is missing or empty")
        with state.reading():
            return state

    @classmethod
    @contextmanager
    def claim(cls, folder: Path) -> Iterator[Self]:
        """Hold the state for one `watch`, creating it if it is new."""
        state = cls(folder)
        with ExitStack() as stack:
            try:
                folder.mkdir(mode=0o700, parents=True, exist_ok=True)
                state.media.mkdir(mode=0o700, exist_ok=True)
                stack.enter_context(state._lock)
                state._file.touch(mode=0o600)
            except Timeout:
                raise KgwatchError(f"another kgwatch watch is using {folder}") from None
            except OSError as error:
                raise StateError(f"cannot use {folder} for the state: {error.strerror}") from None
            with state._transaction("BEGIN IMMEDIATE", "write") as db:
                if not db.execute("SELECT 1 FROM sqlite_master").fetchone():
                    migrate(db)
                    set_fact(db, "box", uuid.uuid4().hex[:12])
                state._is_current(db)
            with suppress(OSError):  # On a full disk, next time.
                keep_out_of_git(folder, _OWN_FILES)
            yield state

    @contextmanager
    def reading(self) -> Iterator[sqlite3.Connection]:
        with self._transaction("BEGIN", "read") as db:
            if self._is_current(db):
                yield db
                return
            with closing(_connect(":memory:")) as copy:
                db.backup(copy)
                migrate(copy)
                yield copy

    @contextmanager
    def writing(self) -> Iterator[sqlite3.Connection]:
        with self._transaction("BEGIN IMMEDIATE", "write") as db:
            if not self._is_current(db):
                try:
                    with self._lock:
                        migrate(db)
                except Timeout:
                    raise KgwatchError(
                        f"an older kgwatch is watching {self.folder}: restart it with this one"
                    ) from None
            yield db

    @contextmanager
    def _transaction(self, begin: str, action: str) -> Iterator[sqlite3.Connection]:
        try:
            with closing(_connect(self._file)) as db:
                db.execute(begin)
                yield db
                db.execute("COMMIT")
        except sqlite3.DatabaseError as error:
            is_damaged = getattr(error, "sqlite_errorname", "") in _DAMAGE
            advice = f". {_RECOVERY}" if is_damaged else ""
            raise StateError(f"cannot {action} {self._file}: {error}{advice}") from None

    def _is_current(self, db: sqlite3.Connection) -> bool:
        """Refuses a format that cannot be migrated."""
        if not 1 <= (found := format_of(db)) <= FORMAT_VERSION:
            raise StateError(
                f"{self._file} has format {found}; this kgwatch reads formats 1 to {FORMAT_VERSION}"
            )
        return found == FORMAT_VERSION


def _connect(file: Path | str) -> sqlite3.Connection:
    db = sqlite3.connect(file, isolation_level=None, timeout=10)
    db.row_factory = sqlite3.Row
    db.execute("PRAGMA synchronous = EXTRA")
    return db


def fact(db: sqlite3.Connection, name: str, default: Any = None) -> Any:
    row = db.execute("SELECT value FROM facts WHERE name = ?", (name,)).fetchone()
    return json.loads(row["value"]) if row else default


def set_fact(db: sqlite3.Connection, name: str, value: object) -> None:
    db.execute("REPLACE INTO facts VALUES (?, ?)", (name, json.dumps(value)))
