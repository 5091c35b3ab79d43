"""Rows that fit only a bundle or an encoder that is not in force, kept for its return.

They are moved whole and unread, so the other tables only ever hold rows for the bundle in force.
"""

import sqlite3
from collections.abc import Collection

BUNDLE_TABLES = ("peaks",)
"""What they hold depends on a bundle's scores."""
ENCODER_TABLES = ("cameras", "segments")
"""What they hold depends on the encoder's features, as does the segment of each event."""


def copy_aside(db: sqlite3.Connection, owner: str, table: str, move: bool = False) -> None:
    aside = _aside(db, table)
    db.execute(f"DELETE FROM {aside} WHERE owner = ?", (owner,))
    db.execute(f"INSERT INTO {aside} SELECT ?, rowid, * FROM {table}", (owner,))
    if move:
        db.execute(f"DELETE FROM {table}")


def bring_back(db: sqlite3.Connection, owner: str, table: str) -> None:
    """Replace a table's rows by those of `owner`, if any. They keep their row ids."""
    aside = _aside(db, table)
    columns = ", ".join(row["name"] for row in db.execute(f"PRAGMA table_info({table})"))
    db.execute(f"DELETE FROM {table}")
    db.execute(
        f"INSERT INTO {table} (rowid, {columns}) "
        f"SELECT row_id, {columns} FROM {aside} WHERE owner = ?",
        (owner,),
    )
    db.execute(f"DELETE FROM {aside} WHERE owner = ?", (owner,))


def swap_encoder_rows(db: sqlite3.Connection, leaving: str, coming: str) -> None:
    for table in ENCODER_TABLES:
        copy_aside(db, leaving, table)
        bring_back(db, coming, table)
    db.execute(
        "REPLACE INTO event_segments_aside SELECT ?, id, segment FROM events "
        "WHERE segment IS NOT NULL",
        (leaving,),
    )
    db.execute(
        "UPDATE events SET segment = "
        "(SELECT segment FROM event_segments_aside WHERE owner = ? AND event = events.id)",
        (coming,),
    )
    db.execute("DELETE FROM event_segments_aside WHERE owner = ?", (coming,))


def keep_aside_only(db: sqlite3.Connection, owners: Collection[str]) -> None:
    tables = [_aside(db, table) for table in (*BUNDLE_TABLES, *ENCODER_TABLES)]
    for aside in (*tables, "event_segments_aside"):
        marks = ", ".join("?" * len(owners))
        db.execute(f"DELETE FROM {aside} WHERE owner NOT IN ({marks})", tuple(owners))


def _aside(db: sqlite3.Connection, table: str) -> str:
    db.execute(
        f"CREATE TABLE IF NOT EXISTS {table}_aside AS "
        f"SELECT '' AS owner, rowid AS row_id, * FROM {table} WHERE 0"
    )
    return f"{table}_aside"
