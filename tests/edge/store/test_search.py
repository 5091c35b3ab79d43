import sqlite3
from collections import Counter
from contextlib import closing
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

from hypothesis import given
from hypothesis import strategies as st

from kgwatch.edge.store.events import EventRecord, PendingEvent, save_event, set_verdict
from kgwatch.edge.store.schema import migrate
from kgwatch.edge.store.search import EventFilter, count_events, facets, list_events

VERDICTS = {"unreviewed": None, "confirmed": True, "dismissed": False}
CHOICES = {
    "kind": st.sampled_from(["alert", "question"]),
    "camera": st.sampled_from(["door", 'it\'s "%" ☂']),
    "mission": st.sampled_from(["Fall", "Gun"]),
    "verdict": st.sampled_from(list(VERDICTS)),
}
TIMES = st.integers(1, 5).map(lambda day: datetime(2030, 1, day, tzinfo=UTC))
ROWS = st.lists(st.fixed_dictionaries(CHOICES | {"time": TIMES}), min_size=8, max_size=20)
FILTERS = st.builds(
    EventFilter,
    **{name: st.lists(values, max_size=2) for name, values in CHOICES.items()},
    since=st.none() | TIMES,
    until=st.none() | TIMES,
)


def matches(row, wanted):
    listed = all(row[name] in (getattr(wanted, name) or [row[name]]) for name in CHOICES)
    early = wanted.since and row["time"] < wanted.since
    return listed and not early and not (wanted.until and row["time"] >= wanted.until)


@given(ROWS, FILTERS)
def test_lists_and_counts_agree_with_a_plain_search(rows, wanted):
    with closing(sqlite3.connect(":memory:")) as db:
        db.row_factory = sqlite3.Row
        migrate(db)
        for number, row in enumerate(rows):
            time = row["time"].isoformat(timespec="milliseconds")
            event = EventRecord(str(number), row["camera"], time, 0, 0, mission=row["mission"])
            save_event(db, Path(), PendingEvent(event, 0, kind=row["kind"]))
            set_verdict(db, event.id, VERDICTS[row["verdict"]])
        expected = [str(number) for number, row in enumerate(rows) if matches(row, wanted)]
        assert [found.event.id for found in list_events(db, wanted, 99)] == expected[::-1]
        total, counts = facets(db, wanted)
        assert total == count_events(db, wanted) == len(expected)
    for name, found in counts.items():
        others = replace(wanted, **{name: ()})
        assert found == Counter(row[name] for row in rows if matches(row, others))
