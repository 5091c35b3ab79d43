"""The same videos as RTSP streams and as files, for a test and a benchmark."""

import signal
from contextlib import ExitStack

from rig.servers import Publisher
from rig.watch import Watch


def watch_files(bundle, state, videos, *options):
    with Watch(bundle, state, *videos, *options) as watch:
        assert watch.finish(seconds=3600) == 0, watch.log
    return watch


def watch_streams(bundle, state, server, videos, *options, before="pass"):
    """The ended watch, its cameras' last status, and when each video began to play."""
    sources = [f"{video.stem}={server.url(video.stem)}" for video in videos]
    with ExitStack() as stack:
        players = [stack.enter_context(Publisher(server, video.stem, video)) for video in videos]
        watch = stack.enter_context(Watch(bundle, state, *sources, *options, before=before))
        for player in players:
            player.join()

        def has_caught_up():
            cameras = watch.status()["cameras"]
            return all(c["state"] != "streaming" and not c["waiting"] for c in cameras) and cameras

        cameras = watch.until(has_caught_up, "the last sample")
        assert watch.finish(signal.SIGTERM) == 0, watch.log
    return watch, cameras, {player.path: player.began for player in players}


def outline(events):
    """What a stream's events and its file's must agree on."""
    return sorted(
        (e["camera"], e["start_s"], e["end_s"], e["mission"], round(e["peak_score"], 3))
        for e in events
    )
