"""A camera's recent footage, in memory, from which clips are cut."""

import io
from collections import deque
from dataclasses import dataclass, field

import numpy as np

from kgwatch.edge.ingest.inbox import QueuedSample
from kgwatch.edge.media import CLIP_BEFORE_PEAK_S, JpegFrame, read_clip, to_jpeg, write_clip
from kgwatch.inference.detector import Reading

KEPT_S = 3600.0
KEPT_BYTES = 24_000_000
_BLOCK_S = 8.0
_BLOCK_CRF = 27
_FILE_SAMPLES = 32  # A moment is cut some samples after its peak, however far apart those are.


@dataclass(frozen=True, slots=True)
class RecentSample:
    time_s: float
    """On the camera's own clock, which goes on rising across connections."""
    stream_s: float
    """Into the file or connection, as in events."""
    due: float
    """On the monotonic clock."""
    score: float
    features: np.ndarray


@dataclass
class _Block:
    start_s: float
    jpegs: list[JpegFrame] = field(default_factory=list)
    video: bytes = b""
    """Replaces the JPEGs once the block is old, in a small part of their room."""
    samples: list[RecentSample] = field(default_factory=list)
    size: int = 0

    def frames(self, from_s: float, to_s: float) -> list[JpegFrame]:
        if jpegs := self.jpegs:
            return [frame for frame in jpegs if from_s <= frame.time_s <= to_s]
        return read_clip(io.BytesIO(self.video), self.start_s, from_s, to_s)

    def compress(self, rate: float) -> None:
        if self.jpegs:
            video = io.BytesIO()
            write_clip(video, self.jpegs, rate, _BLOCK_CRF)
            self.video, self.jpegs = video.getvalue(), []
            self.size = len(self.video) + sum(sample.features.nbytes for sample in self.samples)


class RecentFootage:
    """The scoring thread adds to it, and any thread may read it. Times are the camera's own.

    A file keeps only what clips need: nobody marks incidents in a replay.
    """

    def __init__(self, rate: float, live: bool) -> None:
        self.rate = rate
        self.latest: JpegFrame | None = None
        self._live = live
        self._blocks: deque[_Block] = deque()

    def add(self, queued: QueuedSample, reading: Reading) -> list[JpegFrame]:
        """Returns the sample's frames, on the camera's clock."""
        offset_s = reading.time_s - queued.sample.time_s
        frames = [JpegFrame(round(time_s + offset_s, 4), jpeg) for time_s, jpeg in queued.jpegs]
        frames = [frame for frame in frames if not self.latest or frame.time_s > self.latest.time_s]
        frames = frames or [JpegFrame(reading.time_s, to_jpeg(queued.picture))]
        if not self._blocks or frames[0].time_s - self._blocks[-1].start_s >= _BLOCK_S:
            self._blocks.append(_Block(frames[0].time_s))
            self._age(frames[0].time_s)
        block = self._blocks[-1]
        block.jpegs += frames
        features = reading.feature_row.astype(np.float16)
        block.samples.append(
            RecentSample(reading.time_s, queued.sample.time_s, queued.due, reading.score, features)
        )
        self.latest = frames[-1]
        return frames

    def frames(self, from_s: float, to_s: float) -> list[JpegFrame]:
        return [
            frame
            for block in list(self._blocks)
            if block.samples and block.start_s <= to_s and block.samples[-1].time_s >= from_s
            for frame in block.frames(from_s, to_s)
        ]

    def samples(self) -> list[RecentSample]:
        return [sample for block in list(self._blocks) for sample in block.samples]

    def _age(self, now_s: float) -> None:
        blocks = self._blocks
        old = [b for b in list(blocks)[:-1] if b.samples[-1].time_s < now_s - CLIP_BEFORE_PEAK_S]
        for block in old:
            if self._live:
                block.compress(self.rate)
            elif sum(len(later.samples) for later in list(blocks)[1:]) >= _FILE_SAMPLES:
                blocks.popleft()
        while len(blocks) > 1 and (
            blocks[0].start_s < now_s - KEPT_S or sum(block.size for block in blocks) > KEPT_BYTES
        ):
            blocks.popleft()
