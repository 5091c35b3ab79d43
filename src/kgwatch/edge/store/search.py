"""Finding and counting events. Every query here reads an index, and only listed events' rows."""

import json
import sqlite3
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from kgwatch.edge.store.events import EventKind, StoredEvent, select_events

_VERDICTS = {None: "unreviewed", 1: "confirmed", 0: "dismissed"}
_FACETS = ("camera", "mission", "verdict")


@dataclass(frozen=True)
class EventFilter:
    """An event matches if it has one of the values of each list that is not empty."""

    kind: Sequence[EventKind]
    camera: Sequence[str] = ()
    mission: Sequence[str] = ()
    verdict: Sequence[str] = ()
    since: datetime | None = None
    until: datetime | None = None
    """Both in UTC."""
    after: int | None = None
    """An event's number."""

    def sql(self) -> tuple[str, list[object]]:
        terms, values = ["1"], list[object]()
        for column in ("kind", "camera", "mission"):
            if wanted := getattr(self, column):
                terms.append(f"{column} IN (SELECT value FROM json_each(?))")
                values.append(json.dumps(wanted))
        if stored := [value for value, name in _VERDICTS.items() if name in self.verdict]:
            terms.append(f"({' OR '.join(['verdict IS ?'] * len(stored))})")
            values += stored
        for term, moment in (("time >= ?", self.since), ("time < ?", self.until)):
            if moment:
                terms.append(term)
                values.append(moment.isoformat(timespec="milliseconds"))
        if self.after:
            terms.append("number > ?")
            values.append(self.after)
        return " AND ".join(terms), values

    @property
    def index(self) -> str:
        """The one that suits counting."""
        return "events_for_lists" if self.after else "events_for_counts"


def list_events(
    db: sqlite3.Connection, wanted: EventFilter, limit: int, before: int | None = None
) -> list[StoredEvent]:
    """The latest matches, or the latest before an event's number, newest first."""
    terms, values = wanted.sql()
    numbers = (
        f"SELECT number FROM events INDEXED BY events_for_lists WHERE {terms} AND number < ? "
        "ORDER BY number DESC LIMIT ?"
    )
    clause = f"WHERE number IN ({numbers}) ORDER BY number DESC"
    return select_events(db, clause, *values, 2**63 - 1 if before is None else before, limit)


def count_events(db: sqlite3.Connection, wanted: EventFilter) -> int:
    terms, values = wanted.sql()
    query = f"SELECT count(*) FROM events INDEXED BY {wanted.index} WHERE {terms}"
    return db.execute(query, values).fetchone()[0]


def facets(db: sqlite3.Connection, wanted: EventFilter) -> tuple[int, dict[str, Counter[str]]]:
    """The number of matches, and for each camera, mission and verdict what choosing it gives."""
    terms, values = replace(wanted, camera=(), mission=(), verdict=()).sql()
    total, counts = 0, {facet: Counter[str]() for facet in _FACETS}
    for camera, mission, verdict, count in db.execute(
        f"SELECT camera, mission, verdict, count(*) FROM events INDEXED BY {wanted.index} "
        f"WHERE {terms} GROUP BY kind, verdict, camera, mission",
        values,
    ):
        group = dict(zip(_FACETS, (camera, mission, _VERDICTS[verdict]), strict=True))
        missed = [f for f in _FACETS if getattr(wanted, f) and group[f] not in getattr(wanted, f)]
        total += 0 if missed else count
        for facet in _FACETS:
            if missed in ([], [facet]):
                counts[facet][group[facet]] += count
    return total, counts


def missions_seen(db: sqlite3.Connection) -> list[str]:
    """Of all stored events, as their verdicts name them."""
    query = "SELECT DISTINCT mission FROM events INDEXED BY events_for_counts WHERE mission != ''"
    return sorted(mission for (mission,) in db.execute(query))
