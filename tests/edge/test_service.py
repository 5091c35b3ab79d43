"""`kgwatch watch` on live cameras, while things go wrong around it."""

import json
import signal
import socket
from pathlib import Path
from random import Random

import numpy as np
import pytest
from prometheus_client.parser import text_string_to_metric_families

from kgwatch.adaptation.settings import DAY_S
from kgwatch.edge.store.database import State, fact
from kgwatch.edge.store.events import claimed_media, latest_events
from kgwatch.edge.store.versions import steps
from rig.endurance import kill_repeatedly, replay_days
from rig.footage import draw_routine
from rig.servers import Publisher, wait_for
from rig.streams import outline, watch_files, watch_streams
from rig.watch import Watch, kgwatch
from tests.edge.namespaces import in_namespace

NEVER_DROP = """
from kgwatch.edge.ingest import feed, inbox
inbox.DEPTH = inbox.BURST_DEPTH = feed.MAX_LAG_S = 1000
"""
SLOW_ENCODER = """
import time
from kgwatch.inference.encoder import Encoder
embed = Encoder.embed
Encoder.embed = lambda *given: time.sleep(5) or embed(*given)
"""
JUMPING_CLOCK = """
import itertools, time
real, years = time.time, itertools.cycle([10, -10])
time.time = lambda: real() + next(years) * 365 * 86400
"""


def next_event(watch):
    seen = len(watch.messages)
    starts = lambda: [m for m in watch.messages[seen:] if m["type"] == "start"]  # noqa: E731
    return watch.until(starts, "an event")[0]


def metrics(watch):
    families = text_string_to_metric_families(watch.request("metrics")[1])
    return {(s.name, *s.labels.values()): s.value for f in families for s in f.samples}


def test_a_stream_gives_the_events_of_its_file(bundle_folder, real_data, mediamtx, tmp_path):
    videos = [real_data / "ucf-whole" / "RoadAccidents002_x264.mp4"]
    options = "--false-alerts-per-hour", 60
    filed = watch_files(bundle_folder, tmp_path / "file", videos, *options)
    streamed, _, _ = watch_streams(
        bundle_folder, tmp_path / "s", mediamtx, videos, *options, before=NEVER_DROP
    )
    assert filed.events
    assert outline(streamed.events) == outline(filed.events)


def test_it_outlasts_a_stall_a_restart_and_an_outage(
    bundle_folder, routine, mediamtx, mosquitto, tmp_path
):
    def state_is(wanted):
        watch.until(lambda: watch.camera("door")["state"] in wanted, wanted)

    heard = mosquitto.subscribe()
    silent = socket.create_server(("127.0.0.1", 0))
    cameras = [
        f"door={mediamtx.url('door')}",
        f"rtsp://guard:${{CAMERA_PASSWORD}}@127.0.0.1:{silent.getsockname()[1]}/dead",
    ]
    options = ["--mqtt", mosquitto.url, "--timeout", 3]
    with silent, Watch(bundle_folder, tmp_path / "state", *cameras, *options) as watch:
        with Publisher(mediamtx, "door", routine, loop=True) as camera:
            next_event(watch)
            camera.frozen = True
            state_is(["stalled"])
            assert watch.until(lambda: watch.events, "its end")[0]["interrupted"]
            watch.until(lambda: watch.camera("door")["attempts"] > 1, "a new connection")
            camera.frozen = False
            state_is(["streaming"])
            mediamtx.stop()
            mosquitto.stop()
            state_is(["down"])
        mediamtx.start()
        with Publisher(mediamtx, "door", routine, loop=True):
            state_is(["streaming"])
            next_event(watch)
            watch.until(lambda: "mqtt: no connection" in watch.request("healthz")[1], "the outage")
            figures = metrics(watch)
            shown = watch.request("api/status")[1] + watch.request("metrics")[1]
            assert watch.request("healthz")[0] == 503
            mosquitto.start()
            watch.until(lambda: not watch.status()["receivers"][1]["waiting"], "the broker")
            second = kgwatch("watch", routine, "--bundle", bundle_folder, "--state", watch.state)
            assert watch.finish(signal.SIGTERM) == 0, watch.log

    assert "another kgwatch watch" in second.stderr
    assert figures["kgwatch_outbox_waiting", "mqtt"] >= 1
    assert figures["kgwatch_camera_up", "door"] == 1
    assert figures["kgwatch_camera_connections_total", "door"] >= 3
    alerts = [message for message in watch.messages if message["type"] != "camera"]
    assert alerts[-1]["type"] == "end"
    wait_for(lambda: all(("site/events", json.dumps(m)) in heard for m in alerts), "MQTT")
    assert all(json.loads(text)["type"] != "camera" for t, text in heard if t == "site/events")
    stored = (watch.state / "state.db").read_bytes()
    assert b"s3cr" not in stored + (watch.log + shown + str(watch.messages)).encode()


def test_a_killed_box_leaves_its_last_will(bundle_folder, mediamtx, mosquitto, tmp_path):
    heard = mosquitto.subscribe()
    with Watch(bundle_folder, tmp_path / "s", mediamtx.url("x"), "--mqtt", mosquitto.url) as watch:
        watch.until(lambda: heard, "the greeting")
    wait_for(lambda: heard[-1] == ("site/status", "offline"), "the last will")
    assert heard[0] == ("site/status", "online")


def test_on_a_full_disk_alerts_go_on_and_are_recorded_later(
    bundle_folder, routine, mediamtx, tmp_path
):
    (disk := tmp_path / "disk").mkdir()
    small_disk = in_namespace("--mount", f"mount -t tmpfs -o size=32m tmpfs {disk}")
    with (
        Watch(bundle_folder, disk / "state", mediamtx.url("door"), wrapper=small_disk) as watch,
        Publisher(mediamtx, "door", routine, loop=True),
    ):
        before = next_event(watch)
        as_it_sees_it = Path(f"/proc/{watch.process.pid}/root{disk}")
        with (
            pytest.raises(OSError, match="No space"),
            (as_it_sees_it / "filler").open("ab", 0) as file,
        ):
            while True:
                file.write(bytes(4096))
        during = next_event(watch)
        assert during["snapshot"] is None
        assert "disk is full" in watch.log
        assert "disk is full" in watch.request("healthz")[1]
        assert before["id"] in watch.request("api/events")[1]

        (as_it_sees_it / "filler").unlink()
        watch.until(lambda: watch.request("healthz")[0] == 200, "recovery")
        assert during["id"] in watch.request("api/events")[1]


def test_a_jumping_wall_clock_decides_nothing(bundle_folder, routine, mediamtx, tmp_path):
    with (
        Watch(bundle_folder, tmp_path / "s", mediamtx.url("door"), before=JUMPING_CLOCK) as watch,
        Publisher(mediamtx, "door", routine, loop=True),
    ):
        (event,) = watch.until(lambda: watch.events, "an event")
        assert watch.status()["healthy"]
        assert watch.finish(signal.SIGINT) == 0, watch.log
    assert 0 <= event["start_s"] <= event["end_s"] < 6
    with State.open(watch.state).reading() as db:
        assert latest_events(db, -1)[-1][0].id == event["id"]
        assert [step.kind for step in steps(db)] == ["installed"]


def test_kills_lose_no_event_and_leave_a_whole_graph(bundle_folder, primed, tmp_path):
    video = draw_routine(tmp_path / "yard.mp4", seconds=64)
    tally = kill_repeatedly(bundle_folder, primed.state, tmp_path / "s", video, 4, Random(0))
    assert tally["kills"] == 4
    assert tally["messages"] > 0


def test_memory_and_disk_level_off(bundle_folder, tmp_path):
    video = draw_routine(tmp_path / "month.mp4", seconds=64, every_s=16)
    eight_days = "--keep-days", 8, "--adapt", "lag=4", "--adapt", "window=256"
    watch, days = replay_days(bundle_folder, tmp_path / "s", video, 2, *eight_days)
    (memory_before, disk_before), (memory, disk) = np.max([days[14:22], days[22:30]], axis=1)
    assert memory < memory_before + 15
    assert disk < disk_before * 1.2
    assert len(watch.events) >= 4
    with State.open(watch.state).reading() as db:
        assert len(latest_events(db, -1)) <= 2
        assert {f"media/{file.name}" for file in watch.state.glob("media/*")} == claimed_media(db)
        oldest_s = db.execute("SELECT min(clock_s) FROM events").fetchone()[0]
        assert fact(db, "clock_s") - oldest_s <= 8 * DAY_S


def test_a_box_that_cannot_keep_up_is_not_healthy(bundle_folder, mediamtx, synthetic, tmp_path):
    source = f"door={mediamtx.url('door')}"
    with (
        Watch(bundle_folder, tmp_path / "state", source, before=SLOW_ENCODER) as watch,
        Publisher(mediamtx, "door", synthetic / "Fighting" / "000.mp4", loop=True),
    ):
        watch.until(lambda: "too slow" in watch.request("healthz")[1], "the overload", every_s=1)
        assert watch.camera("door")["state"] == "streaming"
        assert watch.request("healthz")[0] == 503
