"""Continuous synthetic video for `watch`. Idle seconds cost the encoder next to nothing."""

from kgwatch.adaptation.settings import DAY_S
from kgwatch.edge.store.database import State
from kgwatch.edge.store.events import EventRecord, PendingEvent, save_event, set_verdict
from kgwatch.edge.store.segments import load_memory
from kgwatch.video.synthetic import Event, draw_video
from rig.streams import watch_files

SHIFT_DAY_S = 20


def draw_routine(path, seconds=8, every_s=8):
    """An empty yard, but for a regular fight of two seconds."""
    fights = [Event("Fighting", start, start + 2) for start in range(0, seconds, every_s)]
    return draw_video(path, fights, seconds)


def is_unusual(time_s, every_s=SHIFT_DAY_S):
    return time_s % every_s < 4


def draw_days(path, kinds, every_s=SHIFT_DAY_S, seed=0):
    """Passers-by, but for a regular four seconds of an event of that day's kind."""
    events = []
    for start in range(0, len(kinds) * SHIFT_DAY_S, 2):
        kind = kinds[start // SHIFT_DAY_S] if is_unusual(start, every_s) else "Walking"
        events.append(Event(kind, start, start + 2))
    return draw_video(path, events, events[-1].end_s + 0.5, seed=seed)


def prime_for_update(bundle, folder):
    """A finished watch whose state is due an update: a day of fights, then confirmed crashes.

    The verdicts stand in for the weeks of footage that an update without them needs.
    """
    video = draw_days(folder / "street.mp4", ["Fighting", "RoadAccidents"], every_s=10)
    watch = watch_files(
        bundle, folder / "primed", [video], "--day-seconds", SHIFT_DAY_S, "--no-adapt"
    )
    with State.open(watch.state).writing() as db:
        for number, segment in enumerate(load_memory(db, 0).usual):
            middle_s = segment.time_s / DAY_S * SHIFT_DAY_S - 0.75
            if segment.time_s > DAY_S and is_unusual(middle_s, every_s=10):
                crash = EventRecord(f"crash{number}", segment.camera, "2000-01-01", 0, 0.5, "end")
                pending = PendingEvent(crash, segment.time_s, segment.to_bytes(), "missed")
                save_event(db, watch.state, pending)
                set_verdict(db, crash.id, True, "RoadAccidents")
    return watch
