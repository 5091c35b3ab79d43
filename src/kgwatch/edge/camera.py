"""One camera on the scoring thread: its normal, its threshold, its events and its segments."""

import time
from collections import deque
from contextlib import suppress
from functools import partial

import numpy as np

from kgwatch.bundle.detector import CameraState, Detector
from kgwatch.edge.collector import Collector
from kgwatch.edge.feed import Feed
from kgwatch.edge.inbox import Lane, Sample
from kgwatch.edge.journal import Journal
from kgwatch.edge.recorder import Recorder
from kgwatch.edge.state import StateError
from kgwatch.edge.threshold import BLOCK_S, Scale, alert_level, stored_level

_RELEASE_BELOW = 1.0  # in surprise
_REFINE_EVERY_S = 60.0
_TIMELINE_SAMPLES = 600


class Camera:
    def __init__(
        self,
        feed: Feed,
        lane: Lane,
        detector: Detector,
        journal: Journal,
        rate: float,
        collector: Collector,
    ) -> None:
        self.name = feed.source.name
        self.feed = feed
        self.lane = lane
        self.recorder = Recorder(self.name, detector, journal, feed.sampling.rate)
        self.level = alert_level(rate)
        self.scored = 0
        self.lag_s = 0.0
        self.timeline: deque[tuple[float, float, float]] = deque(maxlen=_TIMELINE_SAMPLES)
        """Stream time, score and threshold."""
        self._detector = detector
        self._journal = journal
        self._rate = rate
        self._collector = collector
        self._block: list[tuple[float, float]] = []
        self._block_event: str | None = None
        self._connection = 0
        self._offset_s = 0.0
        self._refine_at_s = _REFINE_EVERY_S
        with journal.state.reading() as db:
            row = db.execute("SELECT * FROM cameras WHERE name = ?", (self.name,)).fetchone()
        self._time_s: float | None = row["time_s"] if row else None
        self._normal = CameraState.from_bytes(row["normal"]) if row else detector.camera()

    def observe(self, sample: Sample, features: np.ndarray, version: int, scale: Scale) -> None:
        if sample.connection != self._connection:
            self._reconnected(sample)
        self._time_s = time_s = self._offset_s + sample.glimpse.time_s
        reading = self._detector.step(self._normal, time_s, features, bool(self.recorder.event))
        now_s = self._journal.clock.now_s
        self._collector.add(sample.glimpse, reading.sight)
        if segment := self._collector.take(now_s):
            self._journal.segments.append(segment)
        threshold = scale.score(self.level.surprise)
        release = scale.score(self.level.surprise - _RELEASE_BELOW)
        self.recorder.observe(
            sample, reading, version, (threshold, release), partial(self._collector.latest, now_s)
        )
        self._add_to_block(time_s, scale.surprise(reading.score))
        self.timeline.append((round(time_s, 2), reading.score, threshold))
        self.scored += 1
        self.lag_s = time.monotonic() - sample.due
        if time_s >= self._refine_at_s:
            self._refine_at_s = time_s + _REFINE_EVERY_S
            self.checkpoint()
            self._journal.save()
            self.refine()

    def checkpoint(self) -> None:
        if self._time_s is not None:
            self._journal.cameras[self.name] = self._time_s, self._normal.to_bytes()

    def refine(self) -> None:
        """Set the threshold from the stored footage and verdicts, if those can be read."""
        with suppress(StateError), self._journal.state.reading() as db:
            self.level = stored_level(db, self.name, self._rate)

    def _reconnected(self, sample: Sample) -> None:
        """Each connection counts from zero, while the detector needs a time that only rises."""
        self.recorder.interrupt(cut_short=True)
        self._collector.restart()
        self._block, self._block_event = [], None
        self._connection = sample.connection
        if self._time_s is not None:
            self._offset_s = self._time_s + 1 - sample.glimpse.time_s

    def _add_to_block(self, time_s: float, surprise: float) -> None:
        if self._block and time_s - self._block[0][0] >= BLOCK_S:
            peak = max(surprise for _, surprise in self._block)
            self._journal.peaks[self.name].append((peak, self._block_event))
            self._block, self._block_event = [], None
        self._block.append((time_s, surprise))
        if self.recorder.event:
            self._block_event = self.recorder.event.id
