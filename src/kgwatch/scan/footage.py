"""Cutting the thumbnails and clips of events out of their recordings."""

import io
from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from kgwatch.edge.media import JpegFrame, clip_span, to_jpeg_frame, write_clip
from kgwatch.scan.search import Event, Recording, Search, during
from kgwatch.video.excerpts import frames_in

_CRF = 28
_AROUND_PEAK_S = 0.5
_AFTER_END_S = 4.0


class Footage(NamedTuple):
    rank: int
    thumbnail: bytes
    """A JPEG of the peak."""
    clip: bytes | None


class _Span(NamedTuple):
    to_s: float
    from_s: float
    rank: int


def cut_footage(search: Search, events: Sequence[Event], clips: int) -> Iterator[Footage]:
    """A thumbnail for each event that can still be read, and a clip for the first `clips` of them.

    They come camera by camera, so that no video is decoded more than once.
    """
    cameras: dict[int, list[_Span]] = defaultdict(list)
    for rank, event in enumerate(events):
        from_s, to_s = event.peak_s - _AROUND_PEAK_S, event.peak_s + _AROUND_PEAK_S
        if rank < clips:
            from_s, to_s = clip_span(event.start_s, event.peak_s)
        span = _Span(min(to_s, event.end_s + _AFTER_END_S), from_s, rank)
        cameras[id(event.recordings)].append(span)
    rate = search.bundle.shared_encoder.sampling.rate
    for spans in cameras.values():
        longest_s = max(span.to_s - span.from_s for span in spans)
        frames = _frames(search, events[spans[0].rank].recordings, spans, rate)
        recent: deque[JpegFrame] = deque()
        for to_s, from_s, rank in sorted(spans):
            while (not recent or recent[-1].time_s < to_s) and (frame := next(frames, None)):
                recent.append(frame)
            while recent and recent[0].time_s < to_s - longest_s:
                recent.popleft()
            if own := [frame for frame in recent if from_s <= frame.time_s <= to_s]:
                _, still = min((abs(at_s - events[rank].peak_s), jpeg) for at_s, jpeg in own)
                yield Footage(rank, still, _clip(own, rate) if rank < clips else None)


def _frames(
    search: Search, recordings: Sequence[Recording], spans: Sequence[_Span], rate: int
) -> Iterator[JpegFrame]:
    """In the camera's time, and at most `rate` a second, as in the clips of `watch`."""
    wanted = defaultdict(list)
    for to_s, from_s, _ in spans:
        for one in during(recordings, from_s, to_s):
            wanted[one].append((from_s - one.start_s, to_s - one.start_s))
    for one in sorted(wanted, key=lambda one: one.start_s):
        latest_tick = None
        for frame in frames_in(one.path, wanted[one], search.fps, search.aspect):
            if (tick := int(frame.time_s * rate)) != latest_tick:
                latest_tick = tick
                yield JpegFrame(one.start_s + frame.time_s, to_jpeg_frame(frame).jpeg)


def _clip(frames: Sequence[JpegFrame], rate: int) -> bytes:
    write_clip(clip := io.BytesIO(), frames, rate, _CRF)
    return clip.getvalue()
