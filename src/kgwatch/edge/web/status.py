"""What a running watch says of itself: to the console, health checks and Prometheus."""

import time
from collections.abc import Iterator
from typing import Any

from prometheus_client import CollectorRegistry, ProcessCollector, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from kgwatch.edge.camera import Camera
from kgwatch.edge.watcher import Watcher

_STUCK_AFTER_S = 60.0

# The metric's name, the key in the status, and its help. A name in _total is a counter.
_BOX_METRICS = (
    ("healthy", "healthy", "1 if /healthz finds no problem"),
    ("graph_version", "graph_version", "The version of the graph that is scoring"),
    ("site_in_force", "site_in_force", "0 while a changed site file or bundle is refused"),
    ("state_writable", "state_writable", "0 while the state cannot be written"),
)
_CAMERA_METRICS = (
    ("camera_up", "up", "1 while frames arrive"),
    ("camera_blind", "blind", "1 while the picture is blank, turned away or frozen"),
    ("camera_connections_total", "attempts", "Attempts to connect"),
    ("glimpses_scored_total", "scored", "Samples scored"),
    ("glimpses_dropped_total", "dropped", "Samples dropped to stay live"),
    ("video_lost_seconds_total", "lost_s", "Video that was damaged, or skipped to catch up"),
    ("lag_seconds", "lag_s", "From the latest scored frame's arrival to its score"),
    ("score", "score", "The latest score"),
    ("threshold", "threshold", "The score that starts an event"),
    ("threshold_footage_hours", "site_hours", "The camera's own footage behind its threshold"),
    ("events_total", "events", "Events started"),
)
_RECEIVER_METRICS = (
    ("outbox_waiting", "waiting", "Messages not yet delivered"),
    ("outbox_sent_total", "sent", "Messages delivered"),
    ("outbox_dropped_total", "dropped", "Messages refused, or pushed out of a full outbox"),
)


def problems(watcher: Watcher) -> list[str]:
    found = [
        f"{name}: {camera.feed.condition.problem or camera.feed.condition.state}"
        for name, camera in watcher.cameras.items()
        if camera.feed.condition.state not in ("streaming", "ended")
    ]
    found += [f"{name}: {c.problem}" for name, c in watcher.cameras.items() if c.problem]
    found += [
        f"{name}: main stream: {main.problem}"
        for name, camera in watcher.cameras.items()
        if (main := camera.feed.main_stream) and main.problem
    ]
    if starved := [name for name, camera in watcher.cameras.items() if camera.lane.is_starved]:
        found.append(f"the box is too slow, and leaves much unscored of: {', '.join(starved)}")
    routes = watcher.outbox.routes
    found += [
        f"{name}: {problem}"
        for name, r in routes.items()
        if (problem := r.problem or r.receiver.problem)
    ]
    found += [part.problem for part in (watcher.journal, watcher.learner) if part and part.problem]
    if time.monotonic() - watcher.heartbeat > _STUCK_AFTER_S:
        found.append("scoring has stopped")
    return found


def status(watcher: Watcher) -> dict[str, Any]:
    found = problems(watcher)
    return {
        "healthy": not found,
        "problems": found,
        "box": watcher.journal.sender.settings.box,
        "site_refusal": watcher.refusal,
        "site_in_force": watcher.refusal is None,
        "bundle": watcher.bundle.id,
        "bundle_hours": watcher.bundle.normal_hours,
        "adapts": watcher.learner is not None,
        "graph_version": watcher.version,
        "state_writable": watcher.journal.problem is None,
        "false_alerts_per_hour": watcher.settings.false_alerts_per_hour,
        "cameras": [_camera_status(watcher, camera) for camera in watcher.cameras.values()],
        "receivers": [
            {"name": name, "waiting": len(r.waiting), "sent": r.sent, "dropped": r.dropped}
            for name, r in watcher.outbox.routes.items()
        ],
    }


def _camera_status(watcher: Watcher, camera: Camera) -> dict[str, Any]:
    timeline, condition = list(camera.timeline), camera.feed.condition
    is_resting = condition.state == "streaming" and not camera.on_duty
    has_score = timeline and (condition.sees or condition.state == "ended")
    return {
        "name": camera.name,
        "state": "off_duty" if is_resting else condition.state,
        "problem": condition.problem,
        "since": condition.since,
        "up": condition.has_frames,
        "blind": condition.state == "blind",
        "missions": watcher.missions(camera.name),
        "zones": camera.feed.source.zones,
        "masks": camera.feed.source.masks,
        "attempts": camera.feed.attempts,
        "scored": camera.scored,
        "waiting": len(camera.lane.samples),
        "dropped": camera.lane.dropped,
        "lost_s": camera.feed.lost_s,
        "lag_s": camera.lag_s,
        "score": timeline[-1][1] if has_score else None,
        "threshold": camera.rule.threshold,
        "site_hours": camera.rule.level.site_hours,
        "capped": camera.rule.level.capped,
        "events": camera.recorder.count,
        "alerting": camera.recorder.event is not None,
        "timeline": timeline,
    }


class _StatusCollector(Collector):
    def __init__(self, watcher: Watcher) -> None:
        self._watcher = watcher

    def collect(self) -> Iterator[Metric]:
        now = status(self._watcher)
        for metrics, labels, rows in (
            (_BOX_METRICS, [], [now]),
            (_CAMERA_METRICS, ["camera"], now["cameras"]),
            (_RECEIVER_METRICS, ["receiver"], now["receivers"]),
        ):
            for name, key, text in metrics:
                kind = CounterMetricFamily if name.endswith("_total") else GaugeMetricFamily
                family = kind(f"kgwatch_{name}", text, labels=labels)
                for row in rows:
                    if row[key] is not None:
                        family.add_metric([row["name"]] if labels else [], row[key])
                yield family


def metrics_text(watcher: Watcher) -> bytes:
    registry = CollectorRegistry()
    ProcessCollector(registry=registry)
    registry.register(_StatusCollector(watcher))
    return generate_latest(registry)
