"""The graph's versions on a box, and the history of how each came into force.

The version in force is that of the latest step, so one transaction changes it, from any process.
"""

import json
import sqlite3
from contextlib import suppress
from dataclasses import asdict, dataclass
from typing import Any, Literal

import numpy as np

from kgwatch.adaptation.changes import Change
from kgwatch.adaptation.words import Words
from kgwatch.edge.clock import wall_time
from kgwatch.edge.store.database import fact
from kgwatch.edge.store.schema import checksum
from kgwatch.errors import KgwatchError
from kgwatch.inference.graph_state import GraphState

KEPT_VERSIONS = 60
KEPT_VETOES = 10
KEPT_STEPS = 1000
_LARGEST_NUMBER = 1e6

type Kind = Literal["installed", "seeded", "adapted", "unchanged", "rollback"]


class DamagedVersion(KgwatchError):
    pass


@dataclass(frozen=True)
class Version:
    number: int
    bundle: str
    parent: int | None
    graph_state: GraphState
    words: Words
    drift: list[Change]
    """How the graphs differ from the bundle's own."""


@dataclass(frozen=True)
class HistoryEntry:
    number: int
    time: str
    kind: Kind
    version: int
    """The version in force after this step."""
    reason: str
    details: dict[str, Any]
    """Of an update: `changes`, `gained_words` and `segments`."""

    @property
    def changes(self) -> list[Change]:
        return [Change(**change) for change in self.details.get("changes", ())]


def in_force(db: sqlite3.Connection) -> int:
    if latest := steps(db, 1):
        return latest[0].version
    raise KgwatchError("this state has no graph yet: run kgwatch watch on it first")


def steps(db: sqlite3.Connection, count: int = KEPT_STEPS) -> list[HistoryEntry]:
    """The latest steps, oldest first."""
    rows = db.execute("SELECT * FROM history ORDER BY step DESC LIMIT ?", (count,)).fetchall()
    return [HistoryEntry(**_step_fields(row)) for row in reversed(rows)]


def _step_fields(row: sqlite3.Row) -> dict[str, Any]:
    fields = dict(row)
    return {"number": fields.pop("step"), **fields, "details": json.loads(row["details"])}


def parents(db: sqlite3.Connection, bundle: str | None = None) -> dict[int, int | None]:
    """Every stored version, or those of one bundle, with the version that it was made from."""
    query = "SELECT version, parent FROM graphs WHERE bundle = coalesce(?, bundle)"
    return dict(db.execute(query, (bundle,)).fetchall())


def load_version(db: sqlite3.Connection, number: int | None = None) -> Version:
    """A stored version: by default the one in force."""
    number = in_force(db) if number is None else number
    if number not in (stored := parents(db)):
        raise KgwatchError(f"there is no version {number}; kept: {', '.join(map(str, stored))}")
    bundle, parent, stored_sum, *parts = db.execute(
        "SELECT bundle, parent, checksum, CAST(words AS BLOB), CAST(drift AS BLOB), graph_state, "
        "normal_scores FROM graphs WHERE version = ?",
        (number,),
    ).fetchone()
    words, drift, graph_state, _ = parts
    # What was damaged in format 1 got its checksum afterwards, so the content is checked too.
    with suppress(Exception):
        if checksum(*parts) == stored_sum:
            version = Version(
                number,
                bundle,
                parent,
                GraphState.from_bytes(graph_state),
                json.loads(words),
                [Change(**change) for change in json.loads(drift)],
            )
            if (np.abs(version.graph_state.concepts) < _LARGEST_NUMBER).all():
                return version
    raise DamagedVersion(
        f"graph version {number} is damaged: kgwatch watch falls back to the last good one"
    )


def add_version(db: sqlite3.Connection, version: Version) -> int:
    """Store a version under the next free number, and return that."""
    words, drift = json.dumps(version.words), json.dumps([asdict(c) for c in version.drift])
    blobs = version.graph_state.to_bytes(), b""  # only format 1 has normal scores
    stored_sum = checksum(words.encode(), drift.encode(), *blobs)
    return db.execute(
        "INSERT INTO graphs (bundle, parent, words, drift, graph_state, normal_scores, checksum) "
        "VALUES (?, ?, ?, ?, ?, ?, ?) RETURNING version",
        (version.bundle, version.parent, words, drift, *blobs, stored_sum),
    ).fetchone()[0]


def remove_version(db: sqlite3.Connection, number: int, heir: int | None) -> None:
    """`heir` becomes the parent of the versions that were made from this one."""
    db.execute("UPDATE graphs SET parent = ? WHERE parent = ?", (heir, number))
    db.execute("DELETE FROM graphs WHERE version = ?", (number,))


def add_step(db: sqlite3.Connection, kind: Kind, version: int, reason: str, **details: Any) -> None:
    """Put `version` in force."""
    db.execute(
        "INSERT INTO history VALUES (NULL, ?, ?, ?, ?, ?)",
        (wall_time(), kind, version, reason, json.dumps(details)),
    )
    db.execute("DELETE FROM history WHERE step <= last_insert_rowid() - ?", (KEPT_STEPS,))
    if kind != "unchanged":
        _expire_versions(db, version)


def roll_back(db: sqlite3.Connection, target: int | None = None) -> None:
    """Return to `target`, by default the parent of the version in force."""
    current = load_version(db)
    if target is None and current.parent is None:
        raise KgwatchError(f"version {current.number} is the bundle's own graph: nothing to undo")
    wanted = load_version(db, current.parent if target is None else target)
    if wanted.bundle != current.bundle:
        raise KgwatchError(f"version {wanted.number} belongs to another bundle, {wanted.bundle}")
    if wanted.number == current.number:
        raise KgwatchError(f"version {wanted.number} is already in force")
    for undone, last in ((True, current.number), (False, wanted.number)):
        rows = [(undone, number) for number in _lineage(db, last)]
        db.executemany("UPDATE graphs SET undone = ? WHERE version = ?", rows)
    reason = f"an operator restored version {wanted.number} in place of version {current.number}"
    add_step(db, "rollback", wanted.number, reason)


def vetoes(db: sqlite3.Connection, bundle: str) -> list[tuple[GraphState, GraphState]]:
    """The graphs before and after each change that was rolled back."""
    stored = parents(db, bundle)
    return [
        (load_version(db, before).graph_state, load_version(db, after).graph_state)
        for before, after in _undone(db)
        if before in stored
    ]


def _undone(db: sqlite3.Connection) -> list[tuple[int, int]]:
    """The latest undone versions, each after its parent."""
    query = "SELECT parent, version FROM graphs WHERE undone ORDER BY version DESC LIMIT ?"
    return [tuple(row) for row in db.execute(query, (KEPT_VETOES,))][::-1]


def _lineage(db: sqlite3.Connection, number: int) -> list[int]:
    parent_of, line = parents(db), [number]
    while (parent := parent_of[line[-1]]) is not None:
        line.append(parent)
    return line


def _expire_versions(db: sqlite3.Connection, current: int) -> None:
    """Keep the newest, the vetoed, the one in force, its bundle's own and earlier bundles' last."""
    stored = sorted(parents(db))
    kept = {current, _lineage(db, current)[-1], *stored[-KEPT_VERSIONS:]}
    kept.update(fact(db, "earlier_bundles", {}).values())
    kept.update(number for pair in _undone(db) for number in pair)
    for number in set(stored) - kept:
        parent = parents(db)[number]
        if parent is None and number in parents(db).values():
            continue  # A bundle's own graph goes last.
        remove_version(db, number, parent)
