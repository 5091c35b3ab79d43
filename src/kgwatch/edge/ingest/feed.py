"""One thread for each source: connecting, decoding, sampling, and connecting again."""

import itertools
import logging
import math
import os
import threading
import time
from collections import deque
from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from typing import Literal

from kgwatch.edge.clock import wall_time
from kgwatch.edge.ingest.connect import connect
from kgwatch.edge.ingest.inbox import Inbox, QueuedSample
from kgwatch.edge.ingest.main_stream import MainStream
from kgwatch.edge.ingest.pace import Pace
from kgwatch.edge.ingest.retry import STEADY_S, attempts
from kgwatch.edge.ingest.sources import Source
from kgwatch.edge.ingest.view import View
from kgwatch.errors import KgwatchError
from kgwatch.video import blindness
from kgwatch.video.decode import Frame, Stalled, VideoReader
from kgwatch.video.quality import shortcoming
from kgwatch.video.sampler import Sample, Sampler, Sampling

log = logging.getLogger(__name__)

type FeedState = Literal[
    "connecting", "streaming", "poor", "blind", "stalled", "down", "ended", "failed"
]

MAX_LAG_S = 15.0
"""When decoding falls this far behind a camera, the backlog is dropped by connecting anew."""
_RATE_FRAMES = 40
_EARLY_S = 0.03
"""A feed wakes this long before its next sample, and so finds out if frames come sooner."""
_SAMPLING = threading.Semaphore(max(1, (os.process_cpu_count() or 1) // 2))
"""Feeds take turns, or the one scoring thread would get no more of the interpreter than each."""


@dataclass(frozen=True)
class Condition:
    state: FeedState
    problem: str | None = None
    since: str = field(default_factory=wall_time)

    @property
    def has_frames(self) -> bool:
        return self.state in ("streaming", "poor", "blind")

    @property
    def sees(self) -> bool:
        return self.state in ("streaming", "poor")


class Feed(threading.Thread):
    def __init__(
        self,
        source: Source,
        sampling: Sampling,
        timeout_s: float,
        inbox: Inbox,
        stop: threading.Event,
    ) -> None:
        super().__init__(daemon=True)
        self.source = source
        self.timeout_s = timeout_s
        self.attempts = 0
        self.lost_s = 0.0
        """Video that was damaged, or skipped to catch up."""
        self.lane = inbox.lanes[source.name]
        self.stop = stop
        self.main_stream: MainStream | None = None
        if address := source.main_stream:
            self.main_stream = MainStream(source.name, address, source.trust, timeout_s, stop)
        self._view = View(source, sampling)
        self._condition = Condition("connecting")
        self._last_frame_at = math.inf
        self._inbox = inbox

    @property
    def sampling(self) -> Sampling:
        return self._view.sampling

    @property
    def condition(self) -> Condition:
        # A read's deadline does not cover a device, or packets that never make a picture.
        silent_s = time.monotonic() - self._last_frame_at
        if silent_s > self.timeout_s and self.source.live and self._condition.has_frames:
            return Condition("stalled", "no picture arrives", wall_time(silent_s))
        return self._condition

    def configure(self, source: Source, sampling: Sampling) -> None:
        """Change masks, zones or sampling from the next frame on, keeping the connection."""
        if source != self.source or sampling is not self.sampling:
            self.source, self._view = source, View(source, sampling)

    def run(self) -> None:
        try:
            if self.source.live:
                self._keep_connected()
            elif self._attempt():
                self._condition = Condition("ended")
        finally:
            self._inbox.end(self.lane)

    def _keep_connected(self) -> None:
        if self.main_stream:
            self.main_stream.start()
        for _ in attempts(self.stop, self.timeout_s):
            if self._attempt() and not self.stop.is_set():
                self._report("down", "the stream ended")

    def _attempt(self) -> bool:
        """Read until the source ends. Returns whether it ended without an error."""
        self.attempts += 1
        broken: FeedState = "down" if self.source.live else "failed"
        try:
            with connect(self.source, self.sampling, self.timeout_s) as reader:
                self._read(reader)
            return True
        except KgwatchError as error:
            self._report("stalled" if isinstance(error, Stalled) else broken, str(error))
        except Exception as error:
            # One camera's odd stream must not end its watch. The text might hold its address.
            self._report(broken, f"cannot read the video: {type(error).__name__}")
        return False

    def _read(self, reader: VideoReader) -> None:
        pace, view = Pace(), self._view
        sampler = Sampler(view.sampling, view.ignored)

        def queued(sample: Sample) -> QueuedSample:
            due = pace.origin + sample.time_s if self.source.live else time.monotonic()
            view.noise, reader.is_still = sampler.noise, sampler.is_still
            picture, jpegs = view.pictures(sampler)
            return QueuedSample(sample, picture, jpegs, self.attempts, due, view.sampling)

        for frame in self._checked(reader, pace):
            if view is not self._view:
                view = self._view
                sampler = Sampler(view.sampling, view.ignored)
            with _SAMPLING if sampler.is_due(frame) else nullcontext():
                sample = sampler.push(replace(frame, mask=view.hidden))
                ready = sample and queued(sample)
            if ready:
                self._inbox.put(self.lane, ready)
                spare_s = pace.origin + sampler.due_s - _EARLY_S - time.monotonic()
                reader.pause(min(spare_s, self.timeout_s / 2))
        if last := sampler.finish():
            self._inbox.put(self.lane, queued(last))

    def _checked(self, reader: VideoReader, pace: Pace) -> Iterator[Frame]:
        """The frames, while an eye is kept on their lag, their gaps and what they show."""
        times: deque[float] = deque(maxlen=_RATE_FRAMES)
        second = -1
        for frame in reader:
            if self.stop.is_set():
                return
            now = time.monotonic()
            lag_s = pace.lag_s(now, frame.time_s, reader.waited_s)
            if self.source.live and lag_s > MAX_LAG_S:
                self.lost_s += lag_s
                raise KgwatchError("decoding fell behind the camera, so the backlog was dropped")
            times.append(frame.time_s)
            if second != (second := int(frame.time_s)):
                with _SAMPLING:
                    self._judge(frame, times, now if self.source.live else frame.time_s)
            self._last_frame_at = now
            self._count_gaps(reader)
            yield frame
        self._count_gaps(reader)

    def _judge(self, frame: Frame, times: deque[float], time_s: float) -> None:
        view, (width, height) = self._view, blindness.SIZE
        view.blindness.push(time_s, frame.grey(width, height), view.ignored.covered(height, width))
        # Most of the steps count, so that one pause is no low rate.
        steps = sorted(later - earlier for earlier, later in itertools.pairwise(times))
        fps = 1 / steps[len(steps) // 2] if times[-1] - times[0] >= STEADY_S else math.inf
        if view.blindness.reason:
            self._report("blind", view.blindness.reason)
        elif problem := shortcoming(fps, frame.width, frame.height, view.noise):
            self._report("poor", problem)
        else:
            self._report("streaming", None)

    def _count_gaps(self, reader: VideoReader) -> None:
        while reader.gaps:
            start, end = reader.gaps.pop(0)
            self.lost_s += end - start
            if not self.source.live:
                log.warning("%s: cannot decode %.1f s to %.1f s", self.source.name, start, end)

    def _report(self, state: FeedState, problem: str | None) -> None:
        before, now = self.condition, Condition(state, problem)
        if (state, problem) == (self._condition.state, self._condition.problem):
            if before is not self._condition:
                self._condition = now
            return
        if problem:
            log.warning("%s: %s", self.source.name, problem)
        elif self.source.live:
            log.info("%s: streaming from %s", self.source.name, self.source.place)
        # An outage is as old as its first symptom.
        is_same_outage = not (before.has_frames or now.has_frames)
        self._condition = replace(now, since=before.since) if is_same_outage else now
