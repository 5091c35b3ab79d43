"""What each camera has learned: its baseline, and the peaks of score behind its threshold."""

import sqlite3
from collections.abc import Iterator, Sequence

from kgwatch.inference.threshold import KEPT_BLOCKS


def load_camera(db: sqlite3.Connection, name: str) -> tuple[float, bytes] | None:
    """A camera's stream time and its baseline, if it has been watched before."""
    row = db.execute("SELECT time_s, normal FROM cameras WHERE name = ?", (name,)).fetchone()
    return row and tuple(row)


def save_camera(
    db: sqlite3.Connection, name: str, now_s: float, time_s: float, baseline: bytes
) -> None:
    db.execute("REPLACE INTO cameras VALUES (?, ?, ?, ?)", (name, now_s, time_s, baseline))


def expire_cameras(db: sqlite3.Connection, before_s: float) -> None:
    """Forget the cameras that have not been watched since then."""
    db.execute(
        "DELETE FROM peaks WHERE camera IN (SELECT name FROM cameras WHERE clock_s < ?)",
        (before_s,),
    )
    db.execute("DELETE FROM cameras WHERE clock_s < ?", (before_s,))


def peaks_outside_events(db: sqlite3.Connection, camera: str) -> Iterator[float]:
    """Oldest first. No verdict changes these."""
    query = "SELECT surprise FROM peaks WHERE camera = ? AND event IS NULL ORDER BY rowid"
    return (row[0] for row in db.execute(query, (camera,)))


def peaks_in_events(db: sqlite3.Connection, camera: str) -> list[tuple[float, int | None]]:
    """Each with its event's verdict."""
    return db.execute(
        "SELECT surprise, verdict FROM peaks LEFT JOIN events ON events.id = peaks.event "
        "WHERE peaks.camera = ? AND peaks.event IS NOT NULL",
        (camera,),
    ).fetchall()


def add_peaks(
    db: sqlite3.Connection, camera: str, peaks: Sequence[tuple[float, str | None]]
) -> None:
    """Store blocks' peaks, each with the id of the event that was open then."""
    db.executemany("INSERT INTO peaks VALUES (?, ?, ?)", [(camera, *peak) for peak in peaks])
    db.execute(
        "DELETE FROM peaks WHERE camera = :camera AND rowid <= (SELECT rowid FROM peaks "
        "WHERE camera = :camera ORDER BY rowid DESC LIMIT 1 OFFSET :count)",
        {"camera": camera, "count": KEPT_BLOCKS},
    )
