"""The bounded queues between the cameras' threads and the one scoring thread."""

import threading
import time
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from kgwatch.edge.ingest.sources import Source
from kgwatch.edge.media import JpegFrame
from kgwatch.video.sampler import EncoderImage, Sample, Sampling

DEPTH = 6
"""Samples that may wait for each camera: three seconds of video."""
_MOST_DROPS_A_MINUTE = 30


@dataclass(frozen=True)
class QueuedSample:
    sample: Sample
    picture: np.ndarray
    """uint8 RGB, for snapshots."""
    jpegs: Sequence[JpegFrame]
    """The frames since the previous sample, for clips."""
    connection: int
    due: float
    """When the camera took it, as nearly as is known, on the monotonic clock."""
    sampling: Sampling | None = None
    """That of the encoder for which it was taken."""


@dataclass
class Lane:
    live: bool
    samples: deque[QueuedSample] = field(default_factory=deque)
    dropped: int = 0
    ended: bool = False
    _dropped_at: deque[float] = field(default_factory=lambda: deque(maxlen=_MOST_DROPS_A_MINUTE))

    def drop_oldest(self) -> None:
        self.samples.popleft()
        self.dropped += 1
        self._dropped_at.append(time.monotonic())

    @property
    def is_starved(self) -> bool:
        """Whether a quarter of the last minute was never scored."""
        is_full = len(self._dropped_at) == _MOST_DROPS_A_MINUTE
        return is_full and time.monotonic() - self._dropped_at[0] < 60

    def pop_turn(self) -> list[QueuedSample]:
        """The oldest sample and, of a live camera, those after it that need no more encoding.

        A quiet camera thus keeps up however slow the busy ones make each round.
        """
        turn = [self.samples.popleft()] if self.samples else []
        while self.live and self.samples and _images(self.samples[0]) == _images(turn[0]):
            turn.append(self.samples.popleft())
        return turn


def _images(queued: QueuedSample) -> tuple[EncoderImage, EncoderImage]:
    return queued.sample.latest_crop, queued.sample.full_frame


class Inbox:
    """A file waits for room. A live camera never waits: its oldest sample makes way."""

    def __init__(self, sources: Sequence[Source]) -> None:
        self.lanes = {source.name: Lane(source.live) for source in sources}
        self.only_files = not any(source.live for source in sources)
        self._changed = threading.Condition()

    def add(self, source: Source) -> None:
        with self._changed:
            self.lanes[source.name] = Lane(source.live)

    def remove(self, name: str) -> None:
        with self._changed:
            self.end(self.lanes.pop(name))

    def put(self, lane: Lane, queued: QueuedSample) -> None:
        with self._changed:
            if not lane.live:
                self._changed.wait_for(lambda: len(lane.samples) < DEPTH or lane.ended)
            elif len(lane.samples) == DEPTH:
                lane.drop_oldest()
            lane.samples.append(queued)
            self._changed.notify_all()

    def end(self, lane: Lane) -> None:
        with self._changed:
            lane.ended = True
            self._changed.notify_all()

    @property
    def exhausted(self) -> bool:
        with self._changed:
            return all(lane.ended and not lane.samples for lane in self.lanes.values())

    def take(self, timeout_s: float) -> list[tuple[str, QueuedSample]]:
        """One turn of each camera that has something waiting.

        Files on their own advance in step, so that replaying them always gives the same result.
        """
        lanes = self.lanes.values()

        def ready() -> bool:
            if self.only_files:
                return all(lane.samples or lane.ended for lane in lanes)
            return any(lane.samples for lane in lanes)

        with self._changed:
            if not self._changed.wait_for(ready, timeout_s):
                return []
            self._changed.notify_all()
            return [
                (name, queued) for name, lane in self.lanes.items() for queued in lane.pop_turn()
            ]
