"""Events caught, their delay, and false alerts, on annotated video played as RTSP streams.

    python -m benchmarks.edge_events BUNDLE DATA [--files-only]

Each video is a new camera. It is also watched as a file, and the two lists of events are compared.
"""

import json
import statistics
import sys
import tempfile
from pathlib import Path

import av
import numpy as np

from kgwatch.data.catalogue import read_catalogue
from kgwatch.data.dataset import Video
from kgwatch.evaluation.metrics import false_alert_rate
from kgwatch.inference.bundle import Bundle
from kgwatch.inference.threshold import Scale, alert_level
from rig.servers import Mediamtx
from rig.streams import outline, watch_files, watch_streams

RATE = 60
STRICTER_RATES = 10, 1
AT_ONCE = 2
SLACK_S = 1.0
"""A score sums up the last second, so an alert this soon after an incident still belongs to it."""


def overlaps(event: dict, interval: tuple[float, float]) -> bool:
    return event["start_s"] <= interval[1] + SLACK_S and event["end_s"] >= interval[0]


def judge(events: list[dict], videos: list[Video], hours: float) -> dict:
    caught, false = [], 0
    for video in videos:
        own = [event for event in events if event["camera"] == video.path.stem]
        false += sum(not any(overlaps(e, span) for span in video.intervals) for e in own)
        for span in video.intervals:
            if hits := [event["told_s"] for event in own if overlaps(event, span)]:
                caught.append(max(0.0, min(hits) - span[0]))
    return {
        "caught": f"{len(caught)} of {sum(len(video.intervals) for video in videos)}",
        "median_delay_s": statistics.median(caught) if caught else None,
        "seconds under alert": sum(event["end_s"] - event["start_s"] for event in events),
        "false": false_alert_rate(false, hours),
    }


def main(bundle: Path, data: Path, live: bool, scratch: Path) -> None:
    videos = read_catalogue(data, for_testing=True).videos
    paths = sorted((video.path for video in videos), key=duration_s)
    options = "--false-alerts-per-hour", RATE
    filed, streamed, dropped = [], [], 0
    with Mediamtx(scratch) as server:
        for first in range(0, len(paths), AT_ONCE):
            group = paths[first : first + AT_ONCE]
            filed += watch_files(bundle, scratch / f"files{first}", group, *options).events
            if not live:
                continue
            state = scratch / f"streams{first}"
            watch, cameras, began = watch_streams(bundle, state, server, group, *options)
            dropped += sum(camera["dropped"] for camera in cameras)
            told = dict(zip((m["message_id"] for m in watch.messages), watch.arrivals, strict=True))
            for event in watch.events:
                streamed.append(
                    event | {"told_s": told[f"{event['id']}-1"] - began[event["camera"]]}
                )

    marked_s = sum(end - start for video in videos for start, end in video.intervals)
    hours = (sum(map(duration_s, paths)) - marked_s) / 3600
    events = streamed if live else [event | {"told_s": event["start_s"]} for event in filed]
    result = {"events of files": len(filed), f"at {RATE} an hour": judge(events, videos, hours)}
    if live:
        lags = [event["told_s"] - event["start_s"] for event in streamed]
        result |= {
            "events of streams": len(streamed),
            "dropped glimpses": dropped,
            "only in files": sorted(set(outline(filed)) - set(outline(streamed))),
            "only in streams": sorted(set(outline(streamed)) - set(outline(filed))),
            "seconds from frame to alert": np.percentile(lags or [np.nan], [50, 100]).tolist(),
        }
    # No video is long enough to refine its threshold, so a stricter one keeps a subset of events.
    scale = Scale.fit(Bundle.open(bundle).normal_scores)
    for rate in STRICTER_RATES:
        kept = [e for e in events if e["peak_score"] >= scale.score(alert_level(rate).tail_score)]
        result[f"at {rate} an hour"] = judge(kept, videos, hours) | {"median_delay_s": None}
    print(json.dumps(result, indent=1))


def duration_s(path: Path) -> float:
    with av.open(str(path)) as container:
        return container.duration / av.time_base


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(sys.argv[1]), Path(sys.argv[2]), "--files-only" not in sys.argv, Path(folder))
