"""What each camera has learned: its baseline, and the peaks of score behind its threshold."""

import sqlite3
from collections.abc import Sequence

from kgwatch.inference.threshold import BLOCKS_PER_HOUR, AlertLevel, alert_level

_KEPT_BLOCKS = round(7 * 24 * BLOCKS_PER_HOUR)
_KEPT_ACROSS_GRAPHS = round(BLOCKS_PER_HOUR)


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


def stored_level(db: sqlite3.Connection, camera: str, rate: float) -> AlertLevel:
    rows = db.execute(
        "SELECT surprise, verdict FROM peaks LEFT JOIN events ON events.id = peaks.event "
        "WHERE peaks.camera = ? AND verdict IS NOT 1",
        (camera,),
    ).fetchall()
    return alert_level(rate, [row[0] for row in rows], [row[0] for row in rows if row[1] == 0])


def add_peaks(
    db: sqlite3.Connection, camera: str, peaks: Sequence[tuple[float, str | None]]
) -> None:
    """Store blocks' peaks, each with the id of the event that was open then."""
    db.executemany("INSERT INTO peaks VALUES (?, ?, ?)", [(camera, *peak) for peak in peaks])
    _keep_latest(db, camera, _KEPT_BLOCKS)


def age_peaks(db: sqlite3.Connection) -> None:
    """After a change of graph, keep one hour, which footage under the new graph soon outweighs."""
    for (camera,) in db.execute("SELECT DISTINCT camera FROM peaks").fetchall():
        _keep_latest(db, camera, _KEPT_ACROSS_GRAPHS)


def _keep_latest(db: sqlite3.Connection, camera: str, count: int) -> None:
    db.execute(
        "DELETE FROM peaks WHERE camera = :camera AND rowid <= (SELECT rowid FROM peaks "
        "WHERE camera = :camera ORDER BY rowid DESC LIMIT 1 OFFSET :count)",
        {"camera": camera, "count": count},
    )
