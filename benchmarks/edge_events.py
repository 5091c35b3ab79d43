"""Whether RTSP streams give the events of their files, and how soon after a frame they alert.

    python -m benchmarks.edge_events BUNDLE VIDEO...

The videos play at once, each as a new camera. `kgwatch evaluate` measures what the events catch.
"""

import json
import sys
import tempfile
from pathlib import Path

import numpy as np

from rig.servers import Mediamtx
from rig.streams import outline, watch_files, watch_streams


def main(bundle: Path, videos: list[Path], scratch: Path) -> None:
    options = "--false-alerts-per-hour", 60
    filed = outline(watch_files(bundle, scratch / "files", videos, *options).events)
    with Mediamtx(scratch) as server:
        watch, cameras, began = watch_streams(bundle, scratch / "live", server, videos, *options)
    lags = [
        arrival - began[message["camera"]] - message["start_s"]
        for message, arrival in zip(watch.messages, watch.arrivals, strict=True)
        if message["type"] == "start"
    ]
    result = {
        "events of files": len(filed),
        "events that differ in streams": sorted(set(filed) ^ set(outline(watch.events))),
        "samples dropped": sum(camera["dropped"] for camera in cameras),
        "seconds from frame to alert, median and most": np.percentile(lags, [50, 100]).tolist(),
    }
    print(json.dumps(result, indent=1))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(sys.argv[1]), list(map(Path, sys.argv[2:])), Path(folder))
