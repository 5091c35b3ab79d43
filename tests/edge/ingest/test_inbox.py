from types import SimpleNamespace

from kgwatch.edge.ingest.inbox import Inbox, QueuedSample
from kgwatch.edge.ingest.sources import parse_sources


def test_a_busy_camera_gets_one_view_a_turn_and_a_quiet_one_all_its_samples():
    inbox = Inbox(
        parse_sources([f"{name}=rtsp://127.0.0.1/" for name in ("busy", "quiet", "dead")])
    )
    for tick in range(4):
        for name, crop in (("busy", tick), ("quiet", 0)):
            inbox.put(
                inbox.lanes[name],
                QueuedSample(SimpleNamespace(latest_crop=crop, full_frame=0), None, (), 1, 0),
            )
    assert [name for name, _ in inbox.take(0)] == ["busy"] + ["quiet"] * 4
