from kgwatch.edge.store.events import (
    EventRecord,
    PendingEvent,
    expire_events,
    latest_events,
    save_event,
    set_verdict,
)


def store(state, db, name, clock_s, phase="end"):
    (state.media / f"{name}.mp4").write_bytes(bytes(1_000_000))
    event = EventRecord(name, "door", "", 0, 0.5, phase, clip=f"media/{name}.mp4")
    save_event(db, state.folder, PendingEvent(event, clock_s))


def kept(db):
    return [event.id for event, _ in latest_events(db, -1)]


def test_old_events_go_with_their_media_unless_they_are_still_open(state):
    with state.writing() as db:
        store(state, db, "old", 1)
        store(state, db, "open", 2, "start")
        store(state, db, "new", 9)
        assert expire_events(db, before_s=5, max_bytes=1e9) == ["media/old.mp4"]
        assert kept(db) == ["new", "open"]


def test_past_the_size_limit_the_oldest_unreviewed_go_first(state):
    with state.writing() as db:
        for name in "abcd":
            store(state, db, name, 1)
        set_verdict(db, "a", False)
        expire_events(db, before_s=0, max_bytes=2.5e6)
        assert kept(db) == ["d", "a"]


def test_a_verdict_given_during_an_event_outlasts_its_end(state):
    with state.writing() as db:
        store(state, db, "a", 1, "start")
        set_verdict(db, "a", True)
        store(state, db, "a", 2)
        assert latest_events(db, 1)[0][1] is True
