import pytest

from kgwatch.edge.clock import WatchClock
from kgwatch.edge.delivery.sender import Sender
from kgwatch.edge.journal import Journal
from kgwatch.edge.peaks import StoredPeaks
from kgwatch.edge.site.model import Site
from kgwatch.edge.store.events import EventRecord, PendingEvent, save_event, set_verdict
from kgwatch.edge.store.install import install
from kgwatch.edge.store.versions import add_step
from kgwatch.inference.bundle import Bundle
from kgwatch.inference.threshold import alert_level
from tests.inference.test_threshold import peaks


@pytest.fixture
def journal(state, bundle_folder):
    install(state, Bundle.open(bundle_folder))
    with state.writing() as db:
        event = EventRecord("e", "door", "2027-01-01", 0, 0.5)
        save_event(db, state.folder, PendingEvent(event, 0))
    cameras = {"door": {"source": "rtsp://127.0.0.1/"}}
    site = Site(cameras=cameras, bundle=bundle_folder, state=state.folder)
    sender = Sender.open(site.delivery("box"), lambda *_: {}, state)
    yield Journal(state, sender, WatchClock(0, 1, follows_video=True), site)
    sender.outbox.close()


def filled(journal, pairs):
    history = StoredPeaks("door", journal)
    for number, (peak, history.event) in enumerate(pairs, 1):
        history.add(peak)
        if number % 500 == 0:
            journal.save()
    return history


def test_verdicts_move_the_threshold_and_an_update_keeps_the_footage(state, journal):
    history = filled(journal, [(peak, None) for peak in peaks(10)] + [(9.0, "e")] * 100)
    levels = []
    for verdict in (True, None, False):
        with state.writing() as db:
            set_verdict(db, "e", verdict)
        levels.append(alert_level(1, *history.read()).threshold)
    assert levels[0] + 1 < levels[1] < 6 < 8 < levels[2]
    assert alert_level(1, *StoredPeaks("yard", journal).read()).site_hours == 0
    with state.writing() as db:
        add_step(db, "adapted", 1, "a new trend")
    assert alert_level(1, *StoredPeaks("door", journal).read()).site_hours > 10


def test_the_oldest_peaks_go_and_a_restart_finds_the_same_ones(journal, monkeypatch):
    for module in ("peaks", "store.cameras"):
        monkeypatch.setattr(f"kgwatch.edge.{module}.KEPT_BLOCKS", 50)
    history = filled(journal, [(number, None if number % 7 else "e") for number in range(120)])
    assert sorted(history.read()[0]) == list(range(70, 120))
    assert StoredPeaks("door", journal).read() == history.read()
