"""Turning one camera's readings into events with their reasons, snapshots and clips."""

import math
import time
import uuid
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from kgwatch.edge.clock import wall_time
from kgwatch.edge.ingest.inbox import QueuedSample
from kgwatch.edge.ingest.main_stream import MainStream
from kgwatch.edge.journal import Journal
from kgwatch.edge.main_clips import SUFFIX, MainClip, keep_within
from kgwatch.edge.media import CLIP_BEFORE_S, JpegFrame, clip_span, keep, to_jpeg, write_clip
from kgwatch.edge.recent import RecentFootage, RecentSample
from kgwatch.edge.store.events import EventRecord, PendingEvent
from kgwatch.errors import KgwatchError
from kgwatch.inference.alerts import AlertRule, Phase
from kgwatch.inference.detector import Detector, Reading

_MOMENT_HALF_S = 1.0


@dataclass(frozen=True)
class Peak:
    reading: Reading
    stream_s: float
    due: float
    picture: np.ndarray
    version: int
    segment: bytes


class Recorder:
    def __init__(
        self,
        camera: str,
        detector: Detector,
        journal: Journal,
        recent: RecentFootage,
        rule: AlertRule,
        main_stream: MainStream | None = None,
    ) -> None:
        self.event: EventRecord | None = None
        """The open event, as last reported."""
        self.clip: list[JpegFrame] = []
        """The open event's clip so far."""
        self.count = 0
        self.recent = recent
        self._camera = camera
        self._detector = detector
        self._journal = journal
        self._rule = rule
        self._interrupted_s = -math.inf
        self._clip_end_s = 0.0
        self._written: tuple[float, float] | None = None
        self._main_stream = main_stream
        self._main_clip: MainClip | None = None
        self._peak: Peak

    def observe(
        self,
        queued: QueuedSample,
        reading: Reading,
        version: int,
        segment: Callable[[], bytes],
    ) -> None:
        time_s = queued.sample.time_s
        frames = self.recent.add(queued, reading)
        phase = self._rule.step(time_s, reading.score, reading.is_active)
        if phase == "start":
            self.count += 1
        event = self._new_event(time_s, queued.due) if phase == "start" else self.event
        if event is None:
            return
        if phase == "start" or reading.score > self._peak.reading.score:
            self._peak = Peak(reading, time_s, queued.due, queued.picture, version, segment())
            start_s = reading.time_s - (time_s - event.start_s)
            from_s, self._clip_end_s = clip_span(start_s, reading.time_s)
            self.clip = self.recent.frames(max(from_s, self._interrupted_s), reading.time_s + 1)
        else:
            self.clip += [frame for frame in frames if frame.time_s <= self._clip_end_s]
        if self._main_stream and self.clip and reading.time_s <= self._clip_end_s:
            from_at = queued.due - (reading.time_s - self.clip[0].time_s)
            self._main_clip = self._main_stream.clip(from_at, self._peak.due) or self._main_clip
        if phase:
            self._report(event, phase)

    def pass_over(self, queued: QueuedSample, reading: Reading) -> None:
        """Keep a sample as recent footage, and no event open."""
        if self.event:
            self._report(self.event, "end")
        self._rule.interrupt()
        self.recent.add(queued, reading)

    def interrupt(self, cut_short: bool) -> None:
        """The footage stops here."""
        if self.event:
            self._report(replace(self.event, interrupted=cut_short), "end")
        self._rule.interrupt()
        if self.recent.latest:
            self._interrupted_s = math.nextafter(self.recent.latest.time_s, math.inf)

    def keep_moment(self, reading: Reading, version: int, segment: bytes) -> str:
        """Store the seconds around a recent reading, with no alert. Returns the event's id."""
        event = self.excerpt(reading.time_s - _MOMENT_HALF_S, reading.time_s + _MOMENT_HALF_S)
        event = replace(
            _described(event, reading, version), concepts=self._detector.reason(reading)
        )
        self._journal.report(PendingEvent(event, self._journal.clock.now_s, segment, "moment"))
        return event.id

    def excerpt(self, from_s: float, to_s: float) -> EventRecord:
        """A finished event, with its media, for a span of the recent footage. For any thread."""
        samples = [sample for sample in self.recent.samples() if from_s <= sample.time_s <= to_s]
        frames = self.recent.frames(from_s - CLIP_BEFORE_S, to_s + CLIP_BEFORE_S)
        if not samples or not frames:
            raise KgwatchError(f"the recent footage of {self._camera} does not hold that time")
        first, peak = samples[0], max(samples, key=lambda sample: sample.score)
        event = self._new_event(first.stream_s, first.due)
        still = min(frames, key=lambda frame: abs(frame.time_s - peak.time_s))
        return replace(
            self._with_clip(event, frames, first.time_s - first.stream_s),
            type="end",
            end_s=_stream_time(samples[-1], first),
            peak_s=_stream_time(peak, first),
            peak_score=peak.score,
            snapshot=self._snapshot(event, still.jpeg),
        )

    def _new_event(self, start_s: float, due: float) -> EventRecord:
        return EventRecord(
            id=uuid.uuid4().hex[:16],
            camera=self._camera,
            time=wall_time(time.monotonic() - due),
            start_s=round(start_s, 3),
            threshold=self._rule.threshold,
        )

    def _report(self, event: EventRecord, phase: Phase) -> None:
        peak, reading = self._peak, self._peak.reading
        is_new_peak = phase == "start" or reading.score != event.peak_score
        if is_new_peak or not event.snapshot:
            snapshot = self._snapshot(event, to_jpeg(peak.picture))
            event = replace(event, snapshot=snapshot or event.snapshot)
        # The clip is written with every message, so that a power cut leaves what came before it.
        if self.clip and (span := (self.clip[0].time_s, self.clip[-1].time_s)) != self._written:
            saved = self._with_clip(event, self.clip, reading.time_s - peak.stream_s)
            if saved.clip:
                event, self._written = saved, span
        event = replace(event, clip=event.clip_name if phase == "end" and self._written else None)
        if phase == "end":
            event = replace(event, main_clip=self._keep_main_clip(event))
        event = replace(
            _described(event, reading, peak.version),
            type=phase,
            sequence=event.sequence + 1,
            end_s=round(self._rule.last_high_s, 3),
            peak_s=round(peak.stream_s, 3),
            concepts=self._detector.reason(reading) if is_new_peak else event.concepts,
        )
        self._journal.report(PendingEvent(event, self._journal.clock.now_s, peak.segment))
        self.event = event
        if phase == "end":
            self.event, self.clip, self._written = None, [], None

    def _keep_main_clip(self, event: EventRecord) -> str | None:
        clip, self._main_clip, state = self._main_clip, None, self._journal.state
        if clip is None:
            return None
        name = keep(state.folder, f"media/{event.id}{SUFFIX}", clip.write)
        keep_within(state.media, self._journal.settings.keep_main_mb * 1e6)
        return name

    def _snapshot(self, event: EventRecord, jpeg: bytes) -> str | None:
        folder = self._journal.state.folder
        return keep(folder, f"media/{event.id}.jpg", lambda path: path.write_bytes(jpeg))

    def _with_clip(
        self, event: EventRecord, frames: Sequence[JpegFrame], offset_s: float
    ) -> EventRecord:
        """`offset_s` is how far the camera's clock is ahead of the event's."""
        clip = keep(
            self._journal.state.folder,
            event.clip_name,
            lambda path: write_clip(path, frames, self.recent.rate),
        )
        return replace(event, clip=clip, clip_start_s=round(frames[0].time_s - offset_s, 3))


def _described(event: EventRecord, reading: Reading, version: int) -> EventRecord:
    return replace(
        event,
        mission=reading.mission,
        title=reading.title,
        peak_score=reading.score,
        graph_version=version,
    )


def _stream_time(sample: RecentSample, first: RecentSample) -> float:
    """Counted on from `first`, even if the camera was connected anew in between."""
    return round(first.stream_s + sample.time_s - first.time_s, 3)
