import socket
import threading
from contextlib import contextmanager

import av
import numpy as np
import pytest

from kgwatch.edge.ingest.feed import Feed
from kgwatch.edge.ingest.inbox import DEPTH, Inbox
from kgwatch.edge.ingest.sources import parse_sources
from kgwatch.edge.media import write_clip
from kgwatch.video.decode import VideoReader
from kgwatch.video.sampler import Sampler, Sampling
from kgwatch.video.synthetic import Event, draw_video
from rig.servers import PASSWORD, Publisher, free_port, wait_for


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    return draw_video(tmp_path_factory.mktemp("feed") / "yard.mp4", [Event("Fighting")], 6)


@contextmanager
def feeding(text, masks=(), timeout_s=10):
    (source,) = parse_sources([f"cam={text}"], masks)
    inbox, stop = Inbox([source]), threading.Event()
    feed = Feed(source, Sampling(), timeout_s, inbox, stop)
    feed.start()
    try:
        yield feed, inbox
    finally:
        stop.set()
        inbox.end("cam")
        feed.join()


def drain(inbox):
    samples = []
    while not inbox.exhausted:
        samples += [sample for _, sample in inbox.take(1)]
    return samples


def test_a_file_waits_for_a_slow_scorer_and_loses_nothing(video):
    with feeding(video) as (feed, inbox):
        wait_for(lambda: len(inbox.lanes["cam"].samples) == DEPTH, "a full queue")
        assert len(drain(inbox)) == 12
        assert (feed.state, inbox.lanes["cam"].dropped) == ("ended", 0)


def test_a_camera_drops_stale_samples_and_counts_them(video, mediamtx, monkeypatch):
    monkeypatch.setenv("CAMERA_PASSWORD", PASSWORD)
    with Publisher(mediamtx, "cam", video), feeding(mediamtx.url("cam")) as (_, inbox):
        wait_for(lambda: inbox.lanes["cam"].dropped >= 3, "drops")
        assert inbox.take(0)[0][1].sample.time_s > 1.5


def test_decoding_that_falls_behind_skips_to_the_present(video, mediamtx, monkeypatch):
    monkeypatch.setenv("CAMERA_PASSWORD", PASSWORD)
    monkeypatch.setattr("kgwatch.edge.ingest.feed.MAX_LAG_S", 1)
    monkeypatch.setattr(
        "kgwatch.edge.ingest.feed.to_jpeg_frame", lambda _: threading.Event().wait(0.4)
    )
    with Publisher(mediamtx, "cam", video, loop=True), feeding(mediamtx.url("cam")) as (feed, _):
        wait_for(lambda: feed.lost_s > 1, "the backlog to be dropped")
        attempts = feed.attempts
        wait_for(
            lambda: feed.attempts >= attempts and feed.state == "streaming", "a new connection"
        )


def test_a_camera_that_never_answers_is_stalled_and_tried_again():
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"rtsp://127.0.0.1:{silent.getsockname()[1]}/cam"
        with feeding(url, timeout_s=0.3) as (feed, _):
            wait_for(lambda: feed.attempts > 1, "a second attempt")
            assert feed.state == "stalled"


def test_reconnection_backs_off_and_says_why_once_without_the_password(caplog, capfd):
    class Pauses(threading.Event):
        def wait(self, seconds):
            pauses.append(seconds)
            return len(pauses) == 8

    pauses = []
    (source,) = parse_sources([f"rtsp://admin:hunter2@127.0.0.1:{free_port()}/?pwd=hunter2"])
    feed = Feed(source, Sampling(), 5, Inbox([source]), Pauses())
    feed.run()
    assert pauses == [0.5, 1, 2, 4, 8, 16, 30, 30]
    assert (feed.state, feed.problem) == ("down", "cannot open the stream: Connection refused")
    assert "hunter2" not in caplog.text + "".join(capfd.readouterr())


def test_an_unplugged_device_is_waited_for():
    with feeding("/dev/v4l/by-id/unplugged") as (feed, _):
        assert "No such file" in wait_for(lambda: feed.problem, "a failure")
        assert feed.is_alive()


def test_a_mask_hides_motion_from_the_model_but_not_from_the_operator(video):
    with feeding(video) as (_, inbox):
        plain = drain(inbox)[-1].sample
    with feeding(video, ["cam=0,0,1,1"]) as (_, inbox):
        masked = drain(inbox)[-1].sample
    assert np.ptp(masked.crop.pixels) == 0 < np.ptp(plain.crop.pixels)
    assert np.array_equal(masked.picture, plain.picture)


def test_a_clip_shows_training_the_motion_that_the_camera_saw(video, tmp_path):
    with feeding(video) as (_, inbox):
        samples = drain(inbox)
    write_clip(tmp_path / "clip.mp4", [jpeg for s in samples for jpeg in s.jpegs], 8)
    with VideoReader(tmp_path / "clip.mp4") as reader:
        again = list(Sampler(Sampling()).samples(reader))
    seen = [sample.sample for sample in samples]
    assert [g.time_s for g in again] == pytest.approx([g.time_s for g in seen], abs=1e-3)
    motions = [np.ravel([g.motion for g in samples]) for samples in (seen, again)]
    assert np.corrcoef(motions)[0, 1] > 0.95
    with av.open(str(tmp_path / "clip.mp4")) as clip:
        assert clip.streams.video[0].codec_context.name == "h264"
