from kgwatch.edge.store.cameras import add_peaks, stored_peaks
from kgwatch.edge.store.events import EventRecord, PendingEvent, save_event, set_verdict
from kgwatch.edge.store.install import install
from kgwatch.edge.store.versions import add_step
from kgwatch.inference.bundle import Bundle
from kgwatch.inference.threshold import alert_level
from tests.inference.test_threshold import peaks


def test_verdicts_move_the_threshold_and_an_update_keeps_the_footage(state, bundle_folder):
    def level(camera="door"):
        return alert_level(1, *stored_peaks(db, camera))

    install(state, Bundle.open(bundle_folder))
    with state.writing() as db:
        save_event(
            db, state.folder, PendingEvent(EventRecord("e", "door", "2027-01-01", 0, 0.5), 0)
        )
        add_peaks(db, "door", [(peak, None) for peak in peaks(10)] + [(9.0, "e")] * 100)
        levels = []
        for verdict in (True, None, False):
            set_verdict(db, "e", verdict)
            levels.append(level().threshold)
        assert levels[0] + 1 < levels[1] < 6 < 8 < levels[2]
        assert level("yard").site_hours == 0
        add_step(db, "adapted", 1, "a new trend")
        assert level().site_hours > 10
