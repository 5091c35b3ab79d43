"""The stored copy of the messages that wait for each receiver."""

import sqlite3
from collections.abc import Iterable, Mapping


def waiting_messages(db: sqlite3.Connection) -> list[tuple[int, str, str]]:
    """Each one's number, receiver and text, oldest first."""
    return db.execute("SELECT number, receiver, body FROM outbox ORDER BY number").fetchall()


def update_messages(
    db: sqlite3.Connection, added: Mapping[int, tuple[str, str]], finished: Iterable[int]
) -> None:
    db.executemany("DELETE FROM outbox WHERE number = ?", [(number,) for number in finished])
    rows = [(number, *row) for number, row in added.items()]
    db.executemany("REPLACE INTO outbox VALUES (?, ?, ?)", rows)
