from kgwatch.edge.store.database import fact
from kgwatch.edge.store.events import (
    EventRecord,
    PendingEvent,
    add_evidence,
    ask,
    discard,
    expire_events,
    find_event,
    latest_events,
    mark_synced,
    save_event,
    set_verdict,
)


def store(state, db, name, clock_s, phase="end", kind="alert"):
    (state.media / f"{name}.mp4").write_bytes(bytes(1_000_000))
    event = EventRecord(name, "door", "", 0, 0.5, phase, clip=f"media/{name}.mp4")
    save_event(db, state.folder, PendingEvent(event, clock_s, kind=kind))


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
        mark_synced(db, fact(db, "event_counter"))
        expire_events(db, before_s=0, max_bytes=2.5e6)
        assert kept(db) == ["d", "a"]


def test_a_verdict_given_during_an_event_outlasts_its_end(state):
    with state.writing() as db:
        store(state, db, "a", 1, "start")
        set_verdict(db, "a", True)
        store(state, db, "a", 2)
        assert latest_events(db, 1)[0][1] is True


def test_a_verdict_stays_until_it_is_synced_and_leaves_room_for_new_events(state):
    with state.writing() as db:
        for name in ("synced", "changed", "unsynced", "new"):
            store(state, db, name, 9 if name == "new" else 1)
        set_verdict(db, "synced", True)
        set_verdict(db, "changed", True)
        exported = fact(db, "event_counter")
        set_verdict(db, "changed", True, "Theft")
        set_verdict(db, "unsynced", False)
        mark_synced(db, exported)
        assert expire_events(db, before_s=5, max_bytes=1.5e6) == ["media/synced.mp4"]
        assert kept(db) == ["new", "unsynced", "changed"]


def test_a_sync_during_an_event_does_not_release_its_verdict(state):
    with state.writing() as db:
        store(state, db, "a", 1, "start")
        set_verdict(db, "a", True)
        exported = fact(db, "event_counter")
        store(state, db, "a", 1)
        mark_synced(db, exported)
        assert expire_events(db, before_s=5, max_bytes=0) == []


def test_discarded_moments_go_unless_they_are_answered_or_behind_a_kept_version(state):
    names = ["plain", "answered", "evidence", "stale"]
    with state.writing() as db:
        for name in names:
            store(state, db, name, 9, kind="moment")
        db.execute(
            "INSERT INTO graphs (version, bundle, words, drift, graph_state, normal_scores) "
            "VALUES (7, '', '', '', '', '')"
        )
        add_evidence(db, 7, ["evidence"])
        add_evidence(db, 6, ["stale"])
        ask(db, ["answered"])
        set_verdict(db, "answered", True)
        discard(db, names)
        assert expire_events(db, 0, 1e9) == ["media/plain.mp4", "media/stale.mp4"]
        assert find_event(db, "answered").kind == "question"
        assert kept(db) == []  # None of them is an alert.
