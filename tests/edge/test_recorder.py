"""Clips, from pictures whose brightness tells their time."""

import io
import json
from types import SimpleNamespace

import av
import numpy as np
import pytest

from kgwatch.edge import recent
from kgwatch.edge.ingest.inbox import QueuedSample
from kgwatch.edge.media import JpegFrame, to_jpeg
from kgwatch.edge.recorder import Recorder
from kgwatch.errors import KgwatchError
from kgwatch.inference.alerts import AlertRule, AlertSettings
from kgwatch.inference.detector import Reading
from kgwatch.inference.threshold import Scale

GRAPHS = SimpleNamespace(
    graphs=[SimpleNamespace(mission="Fall")], missions=["Fall"], titles=["Fall"]
)
CAMERA_AHEAD_S = 1000


def picture(time_s):
    return np.full((16, 16, 3), round(time_s * 2) % 256, np.uint8)


def seconds_shown(clip):
    with av.open(clip) as container:
        levels = [frame.to_ndarray(format="rgb24").mean() for frame in container.decode(video=0)]
    return levels[0] / 2, levels[-1] / 2


@pytest.fixture
def camera(state, request):
    reported = []
    journal = SimpleNamespace(state=state, clock=SimpleNamespace(now_s=0), report=reported.append)
    detector = SimpleNamespace(reason=lambda _: ["a reason"])
    footage = recent.RecentFootage(4, live=getattr(request, "param", "live") == "live")
    rule = AlertRule(Scale(0, 0.2), AlertSettings(threshold=0.5))
    recorder = Recorder("door", detector, journal, footage, rule)

    def play(from_s, to_s, score):
        for time_s in np.arange(from_s, to_s, 0.5).tolist():
            jpegs = [JpegFrame(t, to_jpeg(picture(t))) for t in (time_s - 0.25, time_s)]
            sample = SimpleNamespace(time_s=time_s)
            window = np.full((1, 3), time_s)
            reading = Reading(time_s + CAMERA_AHEAD_S, score, "Fall", np.ones(1), window, GRAPHS)
            queued = QueuedSample(sample, picture(time_s), jpegs, 1, time_s)
            recorder.observe(queued, reading, 1, bytes)
        return reading

    return SimpleNamespace(recorder=recorder, play=play, reported=reported)


@pytest.mark.parametrize(("peak_s", "span"), [(12, (6, 24)), (70, (54, 82))])
def test_a_clip_holds_the_peak_however_late_it_comes(state, camera, peak_s, span):
    camera.play(1, 10, 0.1)
    camera.play(10, peak_s, 0.6)
    camera.play(peak_s, peak_s + 1, 0.9)
    camera.play(peak_s + 1, 100, 0.6)
    camera.play(100, 110, 0.1)
    event = camera.reported[-1].event
    assert (event.type, event.peak_s) == ("end", peak_s)
    assert event.clip_start_s == pytest.approx(span[0], abs=1)
    assert seconds_shown(state.folder / event.clip) == pytest.approx(span, abs=2)
    assert json.loads(event.message())["peak_s"] == peak_s


def test_a_lead_in_does_not_reach_back_across_a_lost_connection(camera):
    camera.play(1, 10, 0.1)
    camera.recorder.interrupt(cut_short=True)
    camera.play(11, 14, 0.9)
    assert camera.recorder.clip[0].time_s == CAMERA_AHEAD_S + 10.75


def test_a_moment_is_cut_from_footage_that_has_since_been_compressed(state, camera):
    reading = camera.play(1, 20.5, 0.2)
    camera.play(20.5, 90, 0.1)
    moment = camera.recorder.keep_moment(reading, 3, b"features")
    (entry,) = camera.reported
    assert (entry.kind, entry.event.id, entry.segment) == ("moment", moment, b"features")
    assert (entry.event.start_s, entry.event.end_s, entry.event.clip_start_s) == (19, 21, 15)
    assert seconds_shown(state.folder / entry.event.clip) == pytest.approx((15, 25), abs=2)
    assert seconds_shown(io.BytesIO((state.folder / entry.event.snapshot).read_bytes()))[0] < 22


@pytest.mark.parametrize("camera", ["file"], indirect=True)
def test_a_file_keeps_little_footage_but_enough_for_a_moment_in_a_time_lapse(camera):
    camera.play(1, 100, 0.1)
    assert len(camera.recorder.recent.samples()) < 70
    readings = [camera.play(time_s, time_s + 0.5, 0.1) for time_s in range(110, 270, 10)]
    camera.recorder.keep_moment(readings[0], 1, b"")
    assert camera.reported[0].event.peak_s == 110


@pytest.mark.parametrize(("limit", "value"), [("KEPT_S", 60), ("KEPT_BYTES", 8000)])
def test_recent_footage_is_bounded(camera, monkeypatch, limit, value):
    monkeypatch.setattr(recent, limit, value)
    camera.play(1, 200, 0.1)
    assert 20 < len(camera.recorder.recent.samples()) / 2 < 70
    with pytest.raises(KgwatchError, match="does not hold that time"):
        camera.recorder.excerpt(CAMERA_AHEAD_S + 10, CAMERA_AHEAD_S + 20)
