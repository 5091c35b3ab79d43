import numpy as np

from kgwatch.adaptation.segments import Segment
from kgwatch.adaptation.settings import DAY_S, AdaptSettings
from kgwatch.edge.store.events import EventRecord, PendingEvent, ask, save_event, set_verdict
from kgwatch.edge.store.segments import add_segments, discard_clips, expire_segments, load_memory


def test_the_store_keeps_features_for_two_lags_and_clips_for_one(state):
    settings, rows = AdaptSettings(lag=2), np.ones((1, 2), "f2")
    days = {"forgotten": 0.5, "past": 2.5, "replaced": 3.4, "recent": 3.5, "asked": 4, "open": 4.9}
    with state.writing() as db:
        for name, day in days.items():
            body = Segment("door", day * DAY_S, rows, name).to_bytes()
            event = EventRecord(name, "door", "2000-01-01", 0, 0.7, "end", mission="Arson")
            save_event(db, state.folder, PendingEvent(event, day * DAY_S, body, "moment"))
            add_segments(db, day * DAY_S, [] if name in ("replaced", "open") else [body])
        ask(db, ["asked"])
        set_verdict(db, "asked", True, "Flood")
        expire_segments(db, 5 * DAY_S, settings)
        memory = load_memory(db, 5 * DAY_S)
        discard_clips(db, memory, settings)
        kept = [name for (name,) in db.execute("SELECT id FROM events WHERE NOT discarded")]
    assert [moment.id for moment in memory.moments] == ["past", "recent", "asked"]
    assert sorted(kept) == ["asked", "open", "recent"]
    (answer,) = memory.reviewed
    assert (answer.verdict, answer.mission, answer.threshold) == (True, "Flood", 0.7)
