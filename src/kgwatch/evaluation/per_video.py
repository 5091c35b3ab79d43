"""What a bundle made of each video: its events, the incidents that it missed, and a table."""

import csv
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np

from kgwatch.data.dataset import Example
from kgwatch.data.tables import spreadsheet_cell
from kgwatch.evaluation.events import FoundEvent, Incident, VideoEvents
from kgwatch.evaluation.report import Scored
from kgwatch.files import atomic_write
from kgwatch.inference.bundle import Bundle
from kgwatch.inference.detector import Detector, Reading, Scores


@dataclass(frozen=True)
class VideoResult:
    example: Example
    scores: Scores
    found: VideoEvents
    threshold: float

    @property
    def missed(self) -> list[Incident]:
        return [incident for incident in self.found.incidents if not incident.events]

    @property
    def outcome(self) -> str:
        if self.found.incidents:
            partly = 0 < len(self.missed) < len(self.found.incidents)
            return "partly caught" if partly else "missed" if self.missed else "caught"
        return "false event" if self.found.events else "quiet"


@dataclass(frozen=True)
class Mistake:
    """An incident with no event, or an event with no incident."""

    result: VideoResult
    span: Incident | FoundEvent

    @cached_property
    def peak(self) -> int:
        """The number of its sample with the highest score."""
        times = self.result.example.sequence.times
        first = min(int(np.searchsorted(times, self.span.start_s)), len(times) - 1)
        last = max(int(np.searchsorted(times, self.span.end_s, "right")), first + 1)
        return first + int(self.result.scores.overall[first:last].argmax())

    @property
    def score(self) -> float:
        return float(self.result.scores.overall[self.peak])

    @property
    def time_s(self) -> float:
        return float(self.result.example.sequence.times[self.peak])

    def reason(self, bundle: Bundle) -> tuple[str, list[str]]:
        """The mission that fits its peak best, and the concepts that carried the score."""
        scores, peak = self.result.scores, self.peak
        features = bundle.normalizer.of_sequence(self.result.example.sequence)
        window = features[max(0, peak + 1 - bundle.window) : peak + 1]
        mission, graph_state = bundle.missions[scores.named[peak]], bundle.graph_state
        reading = Reading(
            self.time_s, self.score, mission, scores.missions[peak], window, graph_state, True, None
        )
        return mission, Detector(bundle).reason(reading)


class Mistakes(NamedTuple):
    false_events: list[Mistake]
    missed: list[Mistake]
    other_events: list[Mistake]
    """In anomalous videos, outside their labelled incidents."""


def video_results(scored: Scored) -> list[VideoResult]:
    parts = zip(scored.examples, scored.scores, scored.events(), strict=True)
    return [VideoResult(*own, scored.threshold()) for own in parts]


def worst_first(results: Sequence[VideoResult]) -> Mistakes:
    """Missed incidents from the lowest peak up, and events from the highest down."""
    missed = [Mistake(result, incident) for result in results for incident in result.missed]
    events = [Mistake(result, event) for result in results for event in result.found.unlabelled]
    events.sort(key=lambda mistake: -mistake.score)
    return Mistakes(
        [event for event in events if not event.result.found.incidents],
        sorted(missed, key=lambda mistake: mistake.score),
        [event for event in events if event.result.found.incidents],
    )


def write_table(results: Sequence[VideoResult], path: Path) -> None:
    rows = [_row(result) for result in results]
    with atomic_write(path) as scratch, scratch.open("w", encoding="utf-8") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(rows[0])
        writer.writerows(map(spreadsheet_cell, row.values()) for row in rows)


def _row(result: VideoResult) -> dict[str, str | float]:
    video, sequence, scores = result.example.video, result.example.sequence, result.scores.overall
    return {
        "video": video.name,
        "label": video.label,
        "group": video.group,
        "site": video.site,
        "duration_s": round(sequence.duration_s, 3),
        "outcome": result.outcome,
        "incidents": len(result.found.incidents),
        "missed": len(result.missed),
        "events": len(result.found.events),
        "unlabelled_events": len(result.found.unlabelled),
        "peak_score": round(float(scores.max()), 6),
        "peak_s": round(float(sequence.times[scores.argmax()]), 3),
        "mean_score": round(float(scores.mean()), 6),
    }
