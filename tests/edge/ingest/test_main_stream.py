"""Full-size clips, from a real RTSP server."""

import os
import signal
import threading
import time
import zlib

import av
import pytest

from kgwatch.edge.addresses import Address
from kgwatch.edge.ingest import main_stream
from kgwatch.edge.main_clips import keep_within
from kgwatch.edge.store.database import State
from kgwatch.edge.store.events import expire_events
from kgwatch.edge.tls import Trust
from kgwatch.video.synthetic import Event, draw_video
from rig.servers import PASSWORD, Publisher, wait_for
from rig.watch import Watch


def pictures(path):
    with av.open(path) as video:
        return [(f.time, zlib.crc32(f.to_ndarray().tobytes())) for f in video.decode(video=0)]


@pytest.fixture
def stream(mediamtx, monkeypatch):
    monkeypatch.setenv("CAMERA_PASSWORD", PASSWORD)
    address, stop = Address.parse(mediamtx.url("main"), ("rtsp",), "it"), threading.Event()
    yield main_stream.MainStream("door", address, Trust(), 10, stop)
    stop.set()


@pytest.mark.parametrize("codec", ["libx264", "libx265"])
def test_a_clip_is_the_cameras_own_pictures_from_the_keyframe_before(
    stream, mediamtx, tmp_path, codec
):
    video = draw_video(tmp_path / "camera.mp4", [Event("Fighting")], 6, codec=codec)
    with Publisher(mediamtx, "main", video) as camera:
        camera.connected.wait()
        stream.start()
        camera.join()
    assert stream.clip(camera.began + 3, time.monotonic() + 1) is None
    stream.clip(camera.began + 3, camera.began + 4).write(tmp_path / "clip.mp4")
    found, sent = pictures(tmp_path / "clip.mp4"), pictures(video)[30:]
    assert [crc for _, crc in found[:50]] == [crc for _, crc in sent[:50]]
    assert [at for at, _ in found[:50]] == pytest.approx([at - 2 for at, _ in sent[:50]], abs=0.002)


@pytest.mark.parametrize(("limit", "value"), [("KEPT_S", 2.5), ("KEPT_BYTES", 200_000)])
def test_old_packets_are_let_go(stream, mediamtx, routine, monkeypatch, limit, value):
    monkeypatch.setattr(main_stream, limit, value)
    with Publisher(mediamtx, "main", routine, loop=True) as camera:
        camera.connected.wait()
        stream.start()
        wait_for(lambda: camera.began and stream.clip(0, camera.began + 2.5), "packets")
        wait_for(lambda: not stream.clip(0, camera.began + 2.5), "them to go")
        wait_for(lambda: stream.clip(0, time.monotonic() - 0.3), "later ones")


def test_an_alert_gets_a_full_size_clip_which_expires_with_it(
    bundle_folder, routine, mediamtx, tmp_path
):
    large = draw_video(tmp_path / "large.mp4", [Event("Fighting", 0, 2)], 8, size=(960, 720))
    options = f"door={mediamtx.url('sub')}", "--main-stream", f"door={mediamtx.url('main')}?a=b"
    with Watch(bundle_folder, tmp_path / "state", *options) as watch:
        watch.until(lambda: "door: main stream: cannot" in watch.request("healthz")[1], "trouble")
        with (
            Publisher(mediamtx, "sub", routine, loop=True),
            Publisher(mediamtx, "main", large, loop=True),
        ):
            event = watch.until(lambda: [e for e in watch.events if e["main_clip"]], "a clip")[0]
            assert "main stream" not in watch.request("healthz")[1]
            assert f'"{event["main_clip"]}?key=' in watch.request(f"api/events/{event['id']}")[1]
        assert watch.finish(signal.SIGTERM) == 0
    assert PASSWORD not in watch.log
    with av.open(watch.state / event["main_clip"]) as clip:
        frames = list(clip.decode(video=0))
    assert (frames[0].width, frames[0].height) == (960, 720)
    assert frames[-1].time > event["end_s"] - event["peak_s"]
    with State.open(watch.state).writing() as db:
        assert event["main_clip"] in expire_events(db, float("inf"), 0)


def test_main_clips_make_room_among_themselves(tmp_path):
    for age, name in enumerate(("c.main.mp4", "a.main.mp4", "b.main.mp4", "b.mp4")):
        (tmp_path / name).write_bytes(bytes(100))
        os.utime(tmp_path / name, (100 - age, 100 - age))
    keep_within(tmp_path, 250)
    assert sorted(file.name for file in tmp_path.iterdir()) == ["a.main.mp4", "b.mp4", "c.main.mp4"]
    keep_within(tmp_path, 1)
    assert sorted(file.name for file in tmp_path.iterdir()) == ["b.mp4", "c.main.mp4"]
