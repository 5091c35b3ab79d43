"""Judging a detector by its events: incidents caught, their delay, and false events."""

import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from kgwatch.data.dataset import NORMAL, Example
from kgwatch.data.labels import label_key
from kgwatch.evaluation.metrics import false_alert_rate
from kgwatch.inference.alerts import AlertRule, AlertSettings, find_events
from kgwatch.inference.detector import Scores
from kgwatch.inference.threshold import Scale

SLACK_S = 1.0
"""A score sums up the last second, so an alert this soon after an incident still belongs to it."""


@dataclass(frozen=True)
class FoundEvent:
    start_s: float
    end_s: float
    peak_s: float
    peak_score: float
    mission: str

    def overlaps(self, start_s: float, end_s: float) -> bool:
        return self.start_s <= end_s + SLACK_S and self.end_s >= start_s


@dataclass(frozen=True)
class Incident:
    """A labelled interval, or the whole of an anomalous video that has none."""

    start_s: float
    end_s: float
    events: list[FoundEvent]
    """Those that overlap it, whatever their mission. It is caught if there is one."""


@dataclass(frozen=True)
class VideoEvents:
    events: list[FoundEvent]
    incidents: list[Incident]

    @classmethod
    def find(
        cls,
        example: Example,
        scores: Scores,
        active: np.ndarray,
        missions: Sequence[str],
        scale: Scale,
        settings: AlertSettings,
    ) -> VideoEvents:
        """As `watch` would raise them on a new camera."""
        video, times = example.video, example.sequence.times
        events = [
            FoundEvent(
                span.start_s,
                span.end_s,
                float(times[span.peak]),
                float(scores.overall[span.peak]),
                missions[scores.named[span.peak]],
            )
            for span in find_events(AlertRule(scale, settings), times, scores.overall, active)
        ]
        whole = () if video.label == NORMAL else ((0.0, example.sequence.duration_s),)
        incidents = [
            Incident(*span, [event for event in events if event.overlaps(*span)])
            for span in video.intervals or whole
        ]
        return cls(events, incidents)

    @property
    def unlabelled(self) -> list[FoundEvent]:
        """The events that overlap no incident."""
        return [e for e in self.events if not any(e in own.events for own in self.incidents)]


def event_figures(examples: Sequence[Example], found: Sequence[VideoEvents]) -> dict[str, Any]:
    delays, named, false, outside, hours = [], 0, 0, 0, 0.0
    for example, own in zip(examples, found, strict=True):
        if example.video.label == NORMAL:
            lost_s = sum(end - start for start, end in example.sequence.gaps)
            false += len(own.events)
            hours += (example.sequence.duration_s - lost_s) / 3600
            continue
        outside += len(own.unlabelled)
        for incident in own.incidents:
            if incident.events:
                delays.append(max(0.0, incident.events[0].start_s - incident.start_s))
                strongest = max(incident.events, key=lambda event: event.peak_score)
                named += label_key(strongest.mission) == label_key(example.video.label)
    return {
        "incidents": {
            "total": sum(len(own.incidents) for own in found),
            "caught": len(delays),
            "median_delay_s": statistics.median(delays) if delays else None,
            "rightly_named": named,
            "other_events": outside,
        },
        "false_alerts": false_alert_rate(false, hours),
    }
