"""Following recordings as cameras, and keeping of each only its events and a small timeline."""

import heapq
import logging
import math
import os
import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple

from kgwatch.inference.alerts import AlertSettings
from kgwatch.inference.bundle import Bundle
from kgwatch.inference.detector import Reading
from kgwatch.inference.scoring import RecordedCamera, noting, videos_at
from kgwatch.page import CURVE_WIDTH
from kgwatch.progress import progress
from kgwatch.video.container import printable

log = logging.getLogger(__name__)

TIMELINES = 100
"""Only the cameras with the highest peaks keep theirs."""


class Recording(NamedTuple):
    """A video, and where it lies in its camera's time."""

    path: Path
    start_s: float
    end_s: float


def during(recordings: Sequence[Recording], from_s: float, to_s: float) -> Sequence[Recording]:
    """Those of one camera's recordings that hold any of a span."""
    first = max(0, bisect_right(recordings, from_s, key=lambda one: one.start_s) - 1)
    return recordings[first : bisect_right(recordings, to_s, key=lambda one: one.start_s)]


@dataclass(slots=True)
class Event:
    """Its times are its camera's, which run on through `recordings`."""

    recordings: list[Recording]
    start_s: float
    threshold: float
    end_s: float = 0.0
    peak_s: float = 0.0
    peak_score: float = 0.0
    mission: str = ""
    title: str = ""
    concepts: Sequence[str] = ()

    def line(self) -> dict[str, Any]:
        """As printed. Its times count from the start of `video`."""
        (video, offset_s, _), *later = during(self.recordings, self.start_s, self.end_s)
        return {
            "video": printable(video),
            "start_s": round(self.start_s - offset_s, 3),
            "end_s": round(self.end_s - offset_s, 3),
            "mission": self.mission,
            "peak_score": round(self.peak_score, 6),
            "peak_s": round(self.peak_s - offset_s, 3),
            "threshold": round(self.threshold, 6),
            "title": self.title,
            "concepts": self.concepts,
            "continues_in": [printable(one.path) for one in later],
        }


@dataclass(eq=False)
class Timeline:
    """One camera's scores and thresholds, thinned as they come so that any length fits."""

    recordings: list[Recording] = field(default_factory=list)
    points: list[tuple[float, float, float]] = field(default_factory=list)
    """For each step of time: when it starts, its highest score, and the threshold."""
    peak_score: float = 0.0
    _step_s: float = 0.25

    def add(self, time_s: float, score: float, threshold: float) -> None:
        self.peak_score = max(self.peak_score, score)
        if self.points and self.points[-1][0] // self._step_s == time_s // self._step_s:
            time_s, earlier, _ = self.points.pop()
            score = max(earlier, score)
        self.points.append((time_s, score, threshold))
        if len(self.points) > 2 * CURVE_WIDTH:
            points, self.points, self._step_s = self.points, [], 2 * self._step_s
            for point in points:
                self.add(*point)


@dataclass
class Search:
    """What has been found so far, which is also good if the search is stopped."""

    bundle: Bundle
    settings: AlertSettings
    fps: float | None = None
    aspect: float | None = None
    events: list[Event] = field(default_factory=list)
    timelines: list[Timeline] = field(default_factory=list)
    videos: int = 0
    seconds: float = 0.0
    problems: list[str] = field(default_factory=list)
    """Why each skipped file was skipped."""
    warnings: list[str] = field(default_factory=list)

    def find_cameras(self, paths: Sequence[Path], consecutive: bool) -> list[list[Path]]:
        """Each camera's videos. With `consecutive` a folder is a camera, and else each video."""
        cameras, seen = defaultdict(list), set()
        for path in paths:
            with self._skipping():
                for video in videos_at(path, self.problems):
                    if (real := os.path.realpath(video)) not in seen:
                        seen.add(real)
                        camera = os.path.realpath(video.parent) if consecutive else real
                        cameras[camera].append(video)
        return [sorted(videos, key=_natural_order) for videos in cameras.values()]

    def run(self, cameras: Sequence[Sequence[Path]]) -> None:
        total = sum(map(len, cameras))
        numbers = progress(range(1, total + 1), "videos scanned")
        for own in cameras:
            camera, timeline = RecordedCamera(self.bundle, self.settings), Timeline()
            try:
                for video, number in zip(own, numbers, strict=False):
                    with self._skipping():
                        self._scan(camera, timeline, video, f"video {number} of {total}")
            finally:
                every = chain(self.timelines, [timeline] if timeline.points else [])
                self.timelines = heapq.nlargest(TIMELINES, every, lambda one: one.peak_score)

    def ranked(self) -> list[Event]:
        return sorted(self.events, key=lambda event: -event.peak_score)

    @contextmanager
    def _skipping(self) -> Iterator[None]:
        known = len(self.problems)
        with noting(self.problems):
            yield
        for problem in self.problems[known:]:
            log.warning("skipped: %s", problem)

    def _scan(self, camera: RecordedCamera, timeline: Timeline, video: Path, name: str) -> None:
        recordings, rule, start_s = timeline.recordings, camera.rule, camera.elapsed_s
        was_open, peak = rule.open, None
        try:
            with closing(camera.score_video(video, self.fps, self.aspect)) as readings:
                for reading in _showing_progress(readings, camera, name):
                    timeline.add(reading.time_s, reading.score, rule.threshold)
                    if reading.alert and not was_open:
                        self._explain(camera, peak)
                        self.events.append(Event(recordings, reading.time_s, rule.threshold))
                    if was_open := reading.alert:
                        event = self.events[-1]
                        event.end_s = rule.last_high_s
                        if reading.score > event.peak_score:
                            event.peak_s, event.peak_score = reading.time_s, reading.score
                            peak = reading
        except Exception:
            rule.interrupt()  # Nobody knows what the lost footage showed.
            raise
        finally:
            self._explain(camera, peak)
            if camera.elapsed_s > start_s:
                recordings.append(Recording(video, start_s, camera.elapsed_s))
                self.seconds += camera.elapsed_s - start_s
        self.videos += 1
        self.warnings += camera.warnings

    def _explain(self, camera: RecordedCamera, peak: Reading | None) -> None:
        """Name the latest event after its peak. Not at every rise, since a reason takes time."""
        if peak:
            event = self.events[-1]
            event.mission, event.title = peak.mission, peak.title
            event.concepts = camera.detector.reason(peak)


def _showing_progress(
    readings: Iterator[Reading], camera: RecordedCamera, name: str
) -> Iterator[Reading]:
    start_s = camera.elapsed_s
    yield from islice(readings, 1)  # That opens the video, whose length is then known.
    total = math.ceil(camera.stated_s or 0) or None
    yield from progress(readings, f"seconds of {name}", total, lambda at: int(at.time_s - start_s))


def _natural_order(video: Path) -> list[str | int]:
    """As a recorder numbers its files: 9 comes before 10."""
    parts = re.split("([0-9]+)", video.name.casefold())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)]
