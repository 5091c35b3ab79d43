"""One camera on the scoring thread: its normal, its threshold, its events and its segments."""

import math
import time
from collections import deque
from contextlib import suppress
from functools import partial

import numpy as np

from kgwatch.adaptation.collector import SEGMENT_SAMPLES, Collector
from kgwatch.adaptation.segments import Segment
from kgwatch.edge.ingest.feed import Feed
from kgwatch.edge.ingest.inbox import Lane, QueuedSample
from kgwatch.edge.journal import Journal
from kgwatch.edge.recent import RecentFootage
from kgwatch.edge.recorder import Recorder
from kgwatch.edge.store.cameras import load_camera, stored_level
from kgwatch.edge.store.database import StateError
from kgwatch.inference.detector import CameraState, Detector, Reading, overall_logit
from kgwatch.inference.threshold import BLOCK_S, Scale, alert_level

_RELEASE_BELOW = 1.0  # in tail score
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
        recent = RecentFootage(feed.sampling.rate, feed.source.live)
        self.recorder = Recorder(self.name, detector, journal, recent)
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
        self._crop_tick = math.inf
        self._offset_s = 0.0
        self._refine_at_s = _REFINE_EVERY_S
        with journal.state.reading() as db:
            stored = load_camera(db, self.name)
        self._time_s = stored[0] if stored else None
        self._normal = CameraState.from_bytes(stored[1]) if stored else detector.camera()

    def observe(
        self, queued: QueuedSample, features: np.ndarray, version: int, scale: Scale
    ) -> None:
        if queued.connection != self._connection:
            self._reconnected(queued)
        self._time_s = time_s = self._offset_s + queued.sample.time_s
        reading = self._detector.step(self._normal, time_s, features, bool(self.recorder.event))
        threshold = scale.score(self.level.tail_score)
        release = scale.score(self.level.tail_score - _RELEASE_BELOW)
        segment = partial(self._segment, reading)
        self.recorder.observe(queued, reading, version, (threshold, release), segment)
        self._remember(queued, reading, version)
        self._add_to_block(time_s, scale.tail_score(reading.score))
        self.timeline.append((round(time_s, 2), reading.score, threshold))
        self.scored += 1
        self.lag_s = time.monotonic() - queued.due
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

    def _segment(self, reading: Reading) -> bytes:
        rows = reading.window[-SEGMENT_SAMPLES:].astype(np.float16)
        return Segment(self.name, self._journal.clock.now_s, rows).to_bytes()

    def _remember(self, queued: QueuedSample, reading: Reading, version: int) -> None:
        bundle, window, tick = self._detector.bundle, reading.window, queued.sample.crop.tick
        own = bundle.graph_state.logits(bundle.forward, window, np.arange(len(window))[None])
        # The sampler takes a new crop early only when the picture has changed.
        is_active = 0 < tick - self._crop_tick < self.feed.sampling.longest_ticks
        self._crop_tick = tick
        self._collector.add(
            self._journal.clock.now_s,
            reading.feature_row,
            float(overall_logit(own)[0]),
            is_active,
            lambda moment: self.recorder.keep_moment(reading, version, moment.to_bytes()),
        )
        self._journal.segments.extend(segment.to_bytes() for segment in self._collector.take())

    def _reconnected(self, queued: QueuedSample) -> None:
        """Each connection counts from zero, while the detector needs a time that only rises."""
        self.recorder.interrupt(cut_short=True)
        self._collector.interrupt()
        self._crop_tick = math.inf
        self._block, self._block_event = [], None
        self._connection = queued.connection
        if self._time_s is not None:
            self._offset_s = self._time_s + 1 - queued.sample.time_s

    def _add_to_block(self, time_s: float, tail_score: float) -> None:
        if self._block and time_s - self._block[0][0] >= BLOCK_S:
            peak = max(tail_score for _, tail_score in self._block)
            self._journal.peaks[self.name].append((peak, self._block_event))
            self._block, self._block_event = [], None
        self._block.append((time_s, tail_score))
        if self.recorder.event:
            self._block_event = self.recorder.event.id
