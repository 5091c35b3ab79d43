import io
import socket
import threading
import time
from contextlib import contextmanager
from dataclasses import replace
from types import SimpleNamespace

import av
import numpy as np
import pytest
from PIL import Image

from kgwatch.edge.ingest.feed import Feed
from kgwatch.edge.ingest.inbox import DEPTH, Inbox
from kgwatch.edge.ingest.sources import parse_sources
from kgwatch.edge.media import write_clip
from kgwatch.edge.tls import Trust
from kgwatch.video.decode import VideoReader
from kgwatch.video.mask import rectangle
from kgwatch.video.sampler import Sampler, Sampling
from kgwatch.video.synthetic import Event, draw_video
from rig.certificates import make_certificate
from rig.http_camera import HttpCamera
from rig.servers import PASSWORD, Mediamtx, Publisher, free_port, wait_for
from tests.programs import require_program


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    return draw_video(tmp_path_factory.mktemp("feed") / "yard.mp4", [Event("Fighting")], 6)


@contextmanager
def feeding(text, timeout_s=10, **changes):
    source = replace(parse_sources([f"cam={text}"])[0], **changes)
    inbox, stop = Inbox([source]), threading.Event()
    feed = Feed(source, Sampling(), timeout_s, inbox, stop)
    feed.start()
    try:
        yield feed, inbox
    finally:
        stop.set()
        inbox.end(feed.lane)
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
        assert (feed.condition.state, inbox.lanes["cam"].dropped) == ("ended", 0)


def test_a_camera_drops_stale_samples_and_counts_them(video, mediamtx, monkeypatch):
    monkeypatch.setenv("CAMERA_PASSWORD", PASSWORD)
    monkeypatch.setattr("kgwatch.edge.ingest.inbox.BURST_DEPTH", DEPTH)
    with Publisher(mediamtx, "cam", video), feeding(mediamtx.url("cam")) as (_, inbox):
        wait_for(lambda: inbox.lanes["cam"].dropped >= 3, "drops")
        assert inbox.take(0)[0][1].sample.time_s > 1.5


def test_decoding_that_falls_behind_skips_to_the_present(video, mediamtx, monkeypatch):
    monkeypatch.setenv("CAMERA_PASSWORD", PASSWORD)
    monkeypatch.setattr("kgwatch.edge.ingest.feed.MAX_LAG_S", 1)
    monkeypatch.setattr(
        "kgwatch.edge.ingest.view.to_jpeg_frame", lambda _: threading.Event().wait(0.4)
    )
    with Publisher(mediamtx, "cam", video, loop=True), feeding(mediamtx.url("cam")) as (feed, _):
        wait_for(lambda: feed.lost_s > 1, "the backlog to be dropped")
        wait_for(
            lambda: feed.attempts > 1 and feed.condition.state == "streaming", "a new connection"
        )


@pytest.mark.parametrize(("socket_bytes", "pauses"), [(150_000, True), (1000, False)])
def test_a_small_stream_is_read_in_bursts_and_loses_no_sample(
    video, mediamtx, monkeypatch, socket_bytes, pauses
):
    def sleep(seconds):
        wakes.append(time.monotonic() + seconds)
        time.sleep(seconds)

    wakes, clock = [], SimpleNamespace(monotonic=time.monotonic, sleep=sleep)
    monkeypatch.setenv("CAMERA_PASSWORD", PASSWORD)
    monkeypatch.setattr("kgwatch.edge.ingest.inbox.BURST_DEPTH", 100)
    monkeypatch.setattr("kgwatch.video.container.time", clock)
    monkeypatch.setattr("kgwatch.video.container._SOCKET_BYTES", socket_bytes)
    with Publisher(mediamtx, "cam", video), feeding(mediamtx.url("cam")) as (feed, _):
        wait_for(lambda: len(feed.lane.samples) >= 11, "samples")
    queued = list(feed.lane.samples)
    assert [one.sample.time_s // 0.5 for one in queued[:11]] == list(range(11))
    assert bool(wakes) == pauses


def test_a_camera_that_never_answers_is_stalled_and_tried_again():
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"rtsp://127.0.0.1:{silent.getsockname()[1]}/cam"
        with feeding(url, timeout_s=0.3) as (feed, _):
            wait_for(lambda: feed.attempts > 1, "a second attempt")
            assert feed.condition.state == "stalled"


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
    assert (feed.condition.state, feed.condition.problem) == (
        "down",
        "cannot open the stream: Connection refused",
    )
    assert "hunter2" not in caplog.text + "".join(capfd.readouterr())


def test_an_unplugged_device_is_waited_for():
    with feeding("/dev/v4l/by-id/unplugged") as (feed, _):
        assert "No such file" in wait_for(lambda: feed.condition.problem, "a failure")
        assert feed.is_alive()


LEFT_HALF = (rectangle(0, 0, 0.5, 1),)


@pytest.mark.parametrize(
    ("changes", "is_hidden"),
    [
        ({"masks": LEFT_HALF}, True),
        ({"masks": LEFT_HALF, "show_masked": True}, False),
        ({"zones": (((0.5, 0), (1, 0), (1, 1)),)}, False),
    ],
)
def test_the_model_ignores_masks_and_keeps_to_zones_and_no_picture_shows_a_mask(
    video, changes, is_hidden
):
    with feeding(video, **changes) as (_, inbox):
        queued = drain(inbox)[-1]

    def is_left_blank(picture):
        left, right = np.array_split(np.asarray(picture), [len(picture[0]) * 4 // 10], axis=1)
        return np.ptp(left) <= 2 < np.ptp(right)

    assert is_left_blank(queued.sample.full_frame.pixels())
    assert is_left_blank(queued.picture) == is_hidden
    assert is_left_blank(np.asarray(Image.open(io.BytesIO(queued.jpegs[0].jpeg)))) == is_hidden


def samples_of(feed, inbox, count):
    found = []
    wait_for(lambda: found.extend(q for _, q in inbox.take(0.1)) or len(found) >= count, "samples")
    assert (feed.attempts, feed.condition.state) == (1, "streaming")
    return found


@pytest.mark.parametrize(
    "path", ["stream", "wrong-boundary", "bare", "snapshot", "busy-snapshot", "md5", "sha", "moved"]
)
def test_an_http_camera_is_read_on_one_attempt_and_timed_by_arrival(path):
    with HttpCamera(fps=5) as camera, feeding(camera.url(path)) as (feed, inbox):
        last = samples_of(feed, inbox, 3)[-1]
    # Taken for 25 frames a second, the third sample would need 32 pictures.
    assert last.sample.time_s >= 1.25
    assert camera.sent < 25


def test_an_http_camera_that_refuses_the_password_says_so():
    with HttpCamera() as camera, feeding(camera.url("stream", "wrong")) as (feed, _):
        assert "401: check its user" in wait_for(lambda: feed.condition.problem, "a failure")


def test_a_camera_that_goes_black_is_blind_until_it_sees_again(monkeypatch):
    monkeypatch.setattr("kgwatch.video.blindness.BLIND_AFTER_S", 2)
    monkeypatch.setattr("kgwatch.video.blindness._RECOVERY_CHECKS", 1)
    with HttpCamera() as camera, feeding(camera.url("stream")) as (feed, _):
        camera.is_black = True
        wait_for(lambda: feed.condition.state == "blind", "the report")
        assert "blank" in feed.condition.problem
        camera.is_black = False
        wait_for(lambda: feed.condition.state == "streaming", "the recovery")


def test_a_source_with_too_few_frames_is_called_poor(tmp_path, caplog):
    with feeding(draw_video(tmp_path / "slow.mp4", [], 15, fps=1)) as (_, inbox):
        drain(inbox)
    assert caplog.text.count("under 2 frames a second") == 1


def test_udp_is_used_when_tcp_is_refused(video, tmp_path, monkeypatch):
    require_program("mediamtx")
    monkeypatch.setenv("CAMERA_PASSWORD", PASSWORD)
    with (
        Mediamtx(tmp_path, transport="udp") as server,
        Publisher(server, "cam", video, loop=True) as publisher,
    ):
        wait_for(publisher.connected.is_set, "the camera")
        with feeding(server.url("cam")) as (feed, inbox):
            samples_of(feed, inbox, 1)


@pytest.fixture(scope="module", params=["https", "rtsps"])
def secure_camera(request, video, tmp_path_factory):
    """Its URL, and its certificate, which is for 127.0.0.1 and from a private authority."""
    require_program("openssl")
    folder = tmp_path_factory.mktemp("tls")
    certificate = make_certificate(folder)
    if request.param == "https":
        with HttpCamera(certificate=certificate) as camera:
            yield camera.url("stream"), certificate
        return
    require_program("mediamtx")
    with (
        Mediamtx(folder, certificate=certificate) as server,
        Publisher(server, "cam", video, loop=True) as publisher,
        pytest.MonkeyPatch.context() as patch,
    ):
        patch.setenv("CAMERA_PASSWORD", PASSWORD)
        wait_for(publisher.connected.is_set, "the camera")
        yield server.url("cam"), certificate


def test_a_certificate_that_is_not_trusted_is_named(secure_camera):
    url, certificate = secure_camera
    for host, trust, cause in [
        ("127.0.0.1", Trust(), "unable to get local issuer"),
        ("localhost", Trust(certificate.authority.read_text()), "Hostname mismatch"),
        ("127.0.0.1", Trust(fingerprint="0" * 64), certificate.fingerprint),
    ]:
        with feeding(url.replace("127.0.0.1", host), trust=trust) as (feed, _):
            problem = wait_for(lambda: feed.condition.problem, "a failure")
        assert "certificate is not trusted" in problem
        assert cause in problem


def test_a_private_authority_or_one_certificate_can_be_trusted(secure_camera):
    url, certificate = secure_camera
    for host, trust in [
        ("127.0.0.1", Trust(certificate.authority.read_text())),
        ("localhost", Trust(fingerprint=certificate.fingerprint)),
    ]:
        with feeding(url.replace("127.0.0.1", host), trust=trust) as (feed, inbox):
            samples_of(feed, inbox, 1)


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
        assert clip.streams.video[0].cctx.name == "h264"


@pytest.mark.parametrize("is_secure", [False, True])
def test_other_video_over_http_is_read_too(tmp_path, is_secure):
    certificate = is_secure and require_program("openssl") and make_certificate(tmp_path)
    trust = Trust(fingerprint=certificate.fingerprint if certificate else "")
    with HttpCamera(certificate=certificate) as camera:
        camera.video = draw_video(tmp_path / "yard.ts", [], 2).read_bytes()
        with feeding(camera.url("video"), trust=trust) as (feed, _):
            wait_for(lambda: feed.lane.samples or feed.attempts > 1, "a sample")
            assert feed.lane.samples, feed.condition
