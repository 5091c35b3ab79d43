"""Turning one camera's readings into events with their reasons, snapshots and clips."""

import time
import uuid
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from kgwatch.edge.clock import wall_time
from kgwatch.edge.ingest.inbox import QueuedSample
from kgwatch.edge.journal import Journal
from kgwatch.edge.media import JpegFrame, keep, to_jpeg, write_clip
from kgwatch.edge.store.events import EventRecord, PendingEvent
from kgwatch.inference.alerts import Hysteresis, Phase
from kgwatch.inference.detector import Detector, Reading

CLIP_BEFORE_S, CLIP_AFTER_S = 4.0, 12.0


@dataclass(frozen=True)
class Peak:
    reading: Reading
    picture: np.ndarray
    version: int
    segment: bytes


class Recorder:
    def __init__(self, camera: str, detector: Detector, journal: Journal, frame_rate: float):
        self.event: EventRecord | None = None
        """The open event, as last reported."""
        self.count = 0
        self._camera = camera
        self._detector = detector
        self._journal = journal
        self._frame_rate = frame_rate
        self._hysteresis = Hysteresis()
        self._lead_in: deque[JpegFrame] = deque(maxlen=round(CLIP_BEFORE_S * frame_rate))
        self._clip: list[JpegFrame] = []
        self._peak: Peak

    def observe(
        self,
        queued: QueuedSample,
        reading: Reading,
        version: int,
        levels: tuple[float, float],
        segment: Callable[[], bytes],
    ) -> None:
        """`levels` are the scores at which an event starts and is released."""
        time_s = queued.sample.time_s
        self._lead_in.extend(queued.jpegs)
        phase = self._hysteresis.step(time_s, reading.score, *levels)
        if phase == "start" or (self.event and reading.score > self._peak.reading.score):
            self._peak = Peak(reading, queued.sample.picture, version, segment())
        if phase == "start":
            self._start(queued, levels[0])
        elif self.event:
            self._clip += [s for s in queued.jpegs if s.time_s <= self.event.start_s + CLIP_AFTER_S]
            if phase:
                self._report(self.event, phase)

    def interrupt(self, cut_short: bool) -> None:
        """The footage stops here."""
        if self.event:
            self._report(replace(self.event, interrupted=cut_short), "end")
        self._hysteresis = Hysteresis()
        self._lead_in.clear()

    def _start(self, queued: QueuedSample, threshold: float) -> None:
        self.count += 1
        time_s = round(queued.sample.time_s, 3)
        self._clip = [s for s in self._lead_in if s.time_s >= time_s - CLIP_BEFORE_S]
        blank = EventRecord(
            id=uuid.uuid4().hex[:16],
            camera=self._camera,
            time=wall_time(time.monotonic() - queued.due),
            start_s=time_s,
            threshold=threshold,
        )
        self._report(blank, "start")

    def _report(self, event: EventRecord, phase: Phase) -> None:
        peak, reading = self._peak, self._peak.reading
        is_new_peak = phase == "start" or reading.score != event.peak_score
        if is_new_peak or not event.snapshot:
            event = replace(event, snapshot=self._snapshot(event) or event.snapshot)
        if phase == "end" and self._clip:
            clip = keep(
                self._journal.state.folder,
                f"media/{event.id}.mp4",
                lambda path: write_clip(path, self._clip, self._frame_rate),
            )
            event = replace(event, clip=clip)
            self._clip = []
        missions = [graph.mission for graph in reading.graph_state.graphs]
        event = replace(
            event,
            type=phase,
            sequence=event.sequence + 1,
            end_s=round(self._hysteresis.last_high_s, 3),
            mission=reading.mission,
            title=reading.graph_state.titles[missions.index(reading.mission)],
            peak_score=reading.score,
            graph_version=peak.version,
            concepts=self._detector.reason(reading) if is_new_peak else event.concepts,
        )
        self.event = None if phase == "end" else event
        self._journal.report(PendingEvent(event, self._journal.clock.now_s, peak.segment))

    def _snapshot(self, event: EventRecord) -> str | None:
        return keep(
            self._journal.state.folder,
            f"media/{event.id}.jpg",
            lambda path: path.write_bytes(to_jpeg(self._peak.picture)),
        )
