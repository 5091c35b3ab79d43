"""Kills and long replays. The tests run them briefly, and the benchmarks at length."""

import shutil
import signal
import time
from collections import Counter

import numpy as np

from kgwatch.edge.store.database import State
from kgwatch.edge.store.events import latest_events
from kgwatch.edge.store.versions import load_version, steps
from kgwatch.inference.bundle import Bundle
from kgwatch.inference.detector import Detector
from rig.servers import Hook
from rig.watch import Watch, folder_mb

UPDATE_BEGINS, UPDATE_ENDS = "looking for a new trend", "\nupdate "


def kill_repeatedly(bundle_folder, primed, state, video, kills, random):
    """SIGKILL `watch` again and again on a copy of the state `primed`, then let it finish.

    Every other kill is aimed at an update. Fails if anything reported is lost. Returns counts.
    """
    shutil.copytree(primed, state)
    bundle, printed, tally = Bundle.open(bundle_folder), [], Counter()
    with State.open(state).reading() as db:
        earlier, known_steps = {event.id for event, _ in latest_events(db, -1)}, len(steps(db))
    with Hook() as hook:
        arguments = [
            video,
            "--webhook",
            hook.url,
            "--false-alerts-per-hour",
            60,
        ]
        for kill in range(kills):
            hook.status = random.choice([204, 503])
            with Watch(bundle_folder, state, *arguments, "--day-seconds", 2) as watch:
                _wait_for_a_moment(watch, random, in_update=kill % 2 == 0)
                tally["kills"] += watch.finish(signal.SIGKILL) == -signal.SIGKILL
            tally["in an update"] += watch.log.count(UPDATE_BEGINS) > watch.log.count(UPDATE_ENDS)
            tally["in a transaction"] += (state / "state.db-journal").exists()
            printed += watch.messages
            _check_whole(bundle, State.open(state), printed + hook.messages)
        hook.status = 204
        with Watch(bundle_folder, state, *arguments, "--no-adapt") as watch:
            watch.until(lambda: "review page" in watch.log, "the start")
            assert watch.finish(signal.SIGTERM) == 0, watch.log
        printed += watch.messages
    with State.open(state).reading() as db:
        events = [event for event, _ in latest_events(db, -1) if event.id not in earlier]
        tally["accepted updates"] = sum(s.kind == "adapted" for s in steps(db)[known_steps:])
    assert all(event.type == "end" for event in events)
    due = {f"{event.id}-{number + 1}" for event in events for number in range(event.sequence)}
    for received in (printed, hook.messages):
        assert {message["message_id"] for message in received} == due
    return tally + Counter(events=len(events), messages=len(due), repeats=len(printed) - len(due))


def _wait_for_a_moment(watch, random, in_update):
    if in_update:
        watch.until(lambda: UPDATE_BEGINS in watch.log, "an update", every_s=0.005)
        time.sleep(random.uniform(0, 0.3))
    else:
        watch.until(lambda: "scoring with" in watch.log, "the start", every_s=0.005)
        time.sleep(random.uniform(0, 3))


def _check_whole(bundle, state, reported):
    with state.reading() as db:
        assert db.execute("PRAGMA integrity_check").fetchone()[0] == "ok"
        version = load_version(db)
        stored = {event.id: event for event, _ in latest_events(db, -1)}
    normal = bundle.reference.normal
    scores = Detector(bundle, version.graph_state).score_features(normal.features, normal.lengths)
    assert np.isfinite(scores.overall).all()
    for message in reported:
        event = stored[message["id"]]
        assert event.sequence >= message["sequence"]
        assert all((state.folder / name).stat().st_size for name in event.media)


def replay_days(bundle_folder, state, video, day_seconds, *arguments):
    """The ended watch, and its memory and disk in MB after each day's update."""
    days = []
    with Watch(bundle_folder, state, video, "--day-seconds", day_seconds, *arguments) as watch:
        while watch.process.poll() is None:
            if watch.log.count(UPDATE_ENDS) > len(days):
                days.append((watch.memory_mb(), folder_mb(state)))
            else:
                time.sleep(0.05)
        assert watch.finish() == 0, watch.log
    return watch, days
