"""The bounded queues between the cameras' threads and the one scoring thread."""

import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field

import numpy as np

from kgwatch.edge.ingest.sources import Source
from kgwatch.edge.media import JpegFrame
from kgwatch.video.sampler import EncoderImage, Sample, Sampling

DEPTH = 6
"""Samples that may wait for a file, or for a camera that is losing some: three seconds of video."""
BURST_DEPTH = 20
"""For any other camera. Activity comes in bursts, which are better scored late than never."""
_BURST_S = 10.0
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


type Encode = Callable[[QueuedSample], Future[object] | None]
"""Starts encoding a sample, unless it needs none."""


@dataclass
class Lane:
    live: bool
    samples: deque[QueuedSample] = field(default_factory=deque)
    dropped: int = 0
    ended: bool = False
    encoding: Future[object] | None = None
    """Of the oldest sample, which is then no longer dropped."""
    _dropped_at: deque[float] = field(default_factory=lambda: deque(maxlen=_MOST_DROPS_A_MINUTE))

    def drop_oldest(self) -> None:
        del self.samples[1 if self.encoding else 0]
        self.dropped += 1
        self._dropped_at.append(time.monotonic())

    @property
    def depth(self) -> int:
        """Under a lasting overload a long queue saves nothing, and only delays alerts."""
        is_losing = self._dropped_at and time.monotonic() - self._dropped_at[-1] < _BURST_S
        return DEPTH if is_losing else BURST_DEPTH

    @property
    def is_starved(self) -> bool:
        """Whether a quarter of the last minute was never scored."""
        is_full = len(self._dropped_at) == _MOST_DROPS_A_MINUTE
        return is_full and time.monotonic() - self._dropped_at[0] < 60

    def pop_turn(self) -> list[QueuedSample]:
        """The oldest sample and, of a live camera, those after it that need no more encoding."""
        if encoding := self.encoding:
            self.encoding = None
            encoding.result()
        turn = [self.samples.popleft()]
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
            elif len(lane.samples) >= lane.depth:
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

    def take(
        self, timeout_s: float, encode: Encode = lambda _: None
    ) -> list[tuple[str, QueuedSample]]:
        """One turn of each camera that has something to score.

        A camera waits while its own sample is encoded, and holds up no other. Files on their own
        advance in step instead, so that replaying them always gives the same result.
        """

        def ready() -> list[str]:
            lanes = {name: lane for name, lane in self.lanes.items() if lane.samples}
            if not self.only_files:
                return [name for name, lane in lanes.items() if self._is_encoded(lane, encode)]
            is_in_step = all(lane.samples or lane.ended for lane in self.lanes.values())
            return list(lanes) if is_in_step else []

        with self._changed:
            self._changed.wait_for(lambda: ready() or self.exhausted, timeout_s)
            self._changed.notify_all()
            return [(name, queued) for name in ready() for queued in self.lanes[name].pop_turn()]

    def _is_encoded(self, lane: Lane, encode: Encode) -> bool:
        if not lane.encoding and (encoding := encode(lane.samples[0])):
            lane.encoding = encoding
            encoding.add_done_callback(self._wake)
        return not lane.encoding or lane.encoding.done()

    def _wake(self, _: object) -> None:
        with self._changed:
            self._changed.notify_all()
