"""Memory, disk, lag and drops on four live streams, with a broker.

    python -m benchmarks.edge_soak BUNDLE MINUTES [VIDEO...]

Each video loops through mediamtx, and any other stream is an empty synthetic yard with one fight
a minute. The run counts as 30 days, so updates and retention run too, and the recent footage in
memory is cut to one minute, so that it fills early.
"""

import signal
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import psutil

from rig.footage import draw_routine
from rig.servers import Mediamtx, Mosquitto, Publisher
from rig.watch import Watch, folder_mb, kgwatch

DAYS, STREAMS = 30, 4
SHORT_RECENT_FOOTAGE = "from kgwatch.edge import recent; recent.KEPT_S = 60"


def main(bundle: Path, minutes: int, videos: list[Path], scratch: Path) -> None:
    videos += [draw_routine(scratch / "yard.mp4", 60, every_s=60)] * (STREAMS - len(videos))
    with ExitStack() as stack:
        server, broker = (stack.enter_context(kind(scratch)) for kind in (Mediamtx, Mosquitto))
        heard, sources = broker.subscribe(), []
        for number, video in enumerate(videos):
            stack.enter_context(Publisher(server, f"cam{number}", video, loop=True))
            sources.append(server.url(f"cam{number}"))
        options = (
            "--day-seconds",
            60 * minutes / DAYS,
            "--keep-days",
            10,
            "--false-alerts-per-hour",
            60,
        )
        began = time.monotonic()
        watch = Watch(
            bundle,
            scratch / "state",
            *sources,
            "--mqtt",
            broker.url,
            *options,
            before=SHORT_RECENT_FOOTAGE,
        )
        stack.enter_context(watch)
        watch.until(lambda: any(c["scored"] for c in watch.status()["cameras"]), "a score")
        print(f"first score after {time.monotonic() - began:.1f} s")
        print("minute,memory_mb,disk_mb,cpu_s,scored,dropped,connections,lag_s,events")
        for minute in range(1, minutes + 1):
            time.sleep(max(0, began + 60 * minute - time.monotonic()))
            cameras = watch.status()["cameras"]
            cpu_s = sum(psutil.Process(watch.process.pid).cpu_times()[:2])
            totals = [sum(c[key] for c in cameras) for key in ("scored", "dropped", "attempts")]
            lag_s = max(camera["lag_s"] for camera in cameras)
            row = watch.memory_mb(), folder_mb(watch.state), cpu_s, *totals, lag_s
            print(minute, *(round(x, 2) for x in row), len(watch.events), sep=",", flush=True)
            watch.request("api/graph/1/0.png")
        print(f"peak memory {watch.memory_mb(peak=True):.0f} MB")
        assert watch.finish(signal.SIGTERM) == 0, watch.log
        time.sleep(1)
    delivered = {text for topic, text in heard if topic == "site/events"}
    printed = [message for message in watch.messages if message["type"] != "camera"]
    print("camera messages:", [m["state"] for m in watch.messages if m["type"] == "camera"])
    print(f"{len(printed)} messages printed, {len(delivered)} delivered by MQTT")
    print(kgwatch("history", "--state", watch.state).stdout)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(sys.argv[1]), int(sys.argv[2]), list(map(Path, sys.argv[3:])), Path(folder))
