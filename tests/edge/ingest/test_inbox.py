from concurrent.futures import Future
from types import SimpleNamespace

import pytest

from kgwatch.edge.ingest.inbox import BURST_DEPTH, DEPTH, Inbox, QueuedSample
from kgwatch.edge.ingest.sources import parse_sources


def filled(samples):
    inbox = Inbox(
        parse_sources([f"{name}=rtsp://127.0.0.1/" for name in ("busy", "quiet", "dead")])
    )
    for tick in range(samples):
        put(inbox, "busy", 1 + tick)
        put(inbox, "quiet", 0)
    return inbox


def put(inbox, name, crop):
    sample = SimpleNamespace(latest_crop=crop, full_frame=0)
    inbox.put(inbox.lanes[name], QueuedSample(sample, None, (), 1, 0))


def crops(taken):
    return [queued.sample.latest_crop for _, queued in taken]


def test_a_busy_camera_gets_one_view_a_turn_and_a_quiet_one_all_its_samples():
    assert [name for name, _ in filled(4).take(0)] == ["busy"] + ["quiet"] * 4


def test_a_burst_waits_whole_and_an_overloaded_camera_returns_to_the_present(monkeypatch):
    inbox = filled(BURST_DEPTH)
    lane = inbox.lanes["busy"]
    assert lane.dropped == 0
    waiting = []
    for crop in range(100, 400):
        put(inbox, "busy", crop)
        waiting.append(len(lane.samples))
        if crop % 2:
            inbox.take(0)
    assert (max(waiting), waiting[-1]) == (BURST_DEPTH, DEPTH)
    monkeypatch.setattr("kgwatch.edge.ingest.inbox._BURST_S", 0)
    assert lane.depth == BURST_DEPTH


def test_a_camera_that_waits_for_the_encoder_holds_up_no_other_and_keeps_that_sample():
    inbox, started = filled(2), []

    def encode(queued):
        if queued.sample.latest_crop:
            started.append(Future())
            return started[-1]
        return None

    assert crops(inbox.take(0, encode)) == [0, 0]
    for crop in range(3, BURST_DEPTH + 2):
        put(inbox, "busy", crop)
    assert (inbox.take(0, encode), len(started), inbox.lanes["busy"].dropped) == ([], 1, 1)
    started[0].set_result(None)
    assert crops(inbox.take(0, encode)) == [1]
    assert not inbox.take(0, encode)
    assert inbox.lanes["busy"].samples[0].sample.latest_crop == 3
    started[1].set_exception(MemoryError())
    with pytest.raises(MemoryError):
        inbox.take(0, encode)
