"""One camera on the scoring thread: its baseline, its threshold, its events and its segments."""

import logging
import math
import time
from collections import deque
from collections.abc import Mapping
from contextlib import suppress
from functools import partial

import numpy as np

from kgwatch.adaptation.collector import SEGMENT_SAMPLES, Collector
from kgwatch.adaptation.segments import Segment
from kgwatch.edge.ingest.feed import Feed
from kgwatch.edge.ingest.inbox import QueuedSample
from kgwatch.edge.journal import Journal
from kgwatch.edge.peaks import StoredPeaks
from kgwatch.edge.recent import RecentFootage
from kgwatch.edge.recorder import Recorder
from kgwatch.edge.store.cameras import load_camera
from kgwatch.edge.store.install import read_baseline
from kgwatch.errors import KgwatchError
from kgwatch.inference.alerts import AlertRule, AlertSettings
from kgwatch.inference.detector import Detector, Reading, overall_logit

log = logging.getLogger(__name__)

_TIMELINE_SAMPLES = 600
_WORTH_TELLING = 0.5  # a change of threshold, in tail scores


class Camera:
    def __init__(
        self,
        feed: Feed,
        detector: Detector,
        journal: Journal,
        collector: Collector,
        alerts: AlertSettings,
        sensitivity: Mapping[str, float],
    ) -> None:
        self.name = feed.source.name
        self.feed = feed
        self.lane = feed.lane
        self.on_duty = True
        """Off duty, it keeps its baseline and recent footage, but neither alerts nor learns."""
        self.problem: str | None = None
        self.scored = 0
        self.lag_s = 0.0
        self.timeline: deque[tuple[float, float, float]] = deque(maxlen=_TIMELINE_SAMPLES)
        """Stream time, score and threshold."""
        self._peaks = StoredPeaks(self.name, journal)
        self.rule = AlertRule(detector.bundle.scale, alerts, self._peaks)
        recent = RecentFootage(feed.sampling.rate, feed.source.live)
        self.recorder = Recorder(self.name, detector, journal, recent, self.rule, feed.main_stream)
        self._detector = detector
        self._journal = journal
        self._collector = collector
        self._connection = 0
        self._offset_s = 0.0
        self._told_level = math.inf
        with journal.state.reading() as db:
            stored = load_camera(db, self.name)
        self._time_s = stored[0] if stored else None
        self._state = (stored and read_baseline(stored[1])) or detector.camera()
        self._state.sensitivity = sensitivity
        self._tell_threshold()

    def observe(self, queued: QueuedSample, raw: np.ndarray, version: int) -> None:
        if queued.connection != self._connection:
            self._reconnected(queued)
        self._time_s = time_s = self._offset_s + queued.sample.time_s
        reading = self._detector.step(self._state, time_s, raw)
        self.scored += 1
        self.lag_s = time.monotonic() - queued.due
        self.problem = None if math.isfinite(reading.score) else "its score is not a number"
        if self.problem:
            return
        if self.on_duty:
            self.recorder.observe(queued, reading, version, partial(self._segment, reading))
            self._peaks.event = self.recorder.event.id if self.recorder.event else self._peaks.event
            self._remember(reading, version)
        else:
            self.recorder.pass_over(queued, reading)
            self._collector.interrupt()
        self.timeline.append((round(time_s, 2), reading.score, self.rule.threshold))
        self._tell_threshold()

    def checkpoint(self) -> None:
        if self._time_s is not None:
            self._journal.cameras[self.name] = self._time_s, self._state.to_bytes()

    def stop_collecting(self) -> None:
        """Keep what the unfinished slot has found."""
        self._collector.interrupt()
        self._collector.end_slot()
        self._journal.segments.extend(segment.to_bytes() for segment in self._collector.take())

    def _tell_threshold(self) -> None:
        if abs(self.rule.level.threshold - self._told_level) >= _WORTH_TELLING:
            self._told_level = self.rule.level.threshold
            log.info("%s: events start above a score of %.6g", self.name, self.rule.threshold)

    def _segment(self, reading: Reading) -> bytes:
        rows = reading.window[-SEGMENT_SAMPLES:].astype(np.float16)
        return Segment(self.name, self._journal.clock.now_s, rows).to_bytes()

    def _remember(self, reading: Reading, version: int) -> None:
        bundle, window, alert = self._detector.bundle, reading.window, self.recorder.event

        def keep(moment: Segment) -> str:
            if alert:  # it has a clip already
                return alert.id
            with suppress(KgwatchError):
                return self.recorder.keep_moment(reading, version, moment.to_bytes())
            return ""

        logit, now_s = -math.inf, self._journal.clock.now_s
        if reading.is_active or self._collector.is_awake:
            windows = np.arange(len(window))[None]
            logit = overall_logit(bundle.graph_state.logits(bundle.forward, window, windows))[0]
        self._collector.add(now_s, reading.feature_row, logit, reading.is_active, keep)
        self._journal.segments.extend(segment.to_bytes() for segment in self._collector.take())

    def _reconnected(self, queued: QueuedSample) -> None:
        """Each connection counts from zero, while the detector needs a time that only rises."""
        self.recorder.interrupt(cut_short=True)
        self._collector.interrupt()
        self._peaks.event = None
        self._connection = queued.connection
        if self._time_s is not None:
            self._offset_s = self._time_s + 1 - queued.sample.time_s
