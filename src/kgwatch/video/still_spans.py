"""Finding the spans of a recording in which nothing happens, without decoding them.

A group of pictures is still if its keyframe looks like the next one, and its packets are no larger
than the previous group's. That takes reading ahead, so it is for files.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import av

from kgwatch.video.container import PacketSource
from kgwatch.video.frame import Display, Frame

LONGEST_S = 2.5
"""In a longer group, too much could come and go between two keyframes."""
_GROWTH, _SLACK_BYTES = 1.25, 64

type IsSame = Callable[[Frame, Frame], bool]


def has_grown(size: int, largest_before: int) -> bool:
    """Whether a packet holds more than those of the previous group did."""
    return size > _GROWTH * largest_before + _SLACK_BYTES


@dataclass(frozen=True)
class StillSpan:
    keyframe: av.VideoFrame
    stamps: list[int]
    """Of all its frames, rising."""

    def frames(self) -> Iterator[av.VideoFrame]:
        """The keyframe, standing in for each frame in turn."""
        for stamp in self.stamps:
            self.keyframe.pts = stamp
            yield self.keyframe


class StillSpans:
    """Iterate for a file's packets, with a `StillSpan` in place of each still group."""

    def __init__(self, source: PacketSource, is_same: IsSame) -> None:
        self._source, self._is_same = source, is_same
        # Keyframes have a decoder of their own, so that the group before can still be decoded.
        self._decoder = source.decoder(source.codec.name)
        self._decoder.extradata, self._decoder.thread_count = source.codec.extradata, 1
        self._display: Display | None = None
        self._latest: tuple[av.Packet, av.VideoFrame | None] | None = None
        self._largest_before = -_SLACK_BYTES
        self._groups_are_closed = True

    def __iter__(self) -> Iterator[av.Packet | StillSpan | None]:
        group: list[av.Packet] = []
        for packet in self._source.packets():
            if packet is not None and packet.is_keyframe and packet.pts is not None:
                yield from self._resolve(group, packet)
                group = [packet]
            elif packet is not None and group and self._fits(packet, group[0]):
                group.append(packet)
            else:
                yield from (*group, packet)
                group, self._largest_before = [], -_SLACK_BYTES
        yield from group

    def _fits(self, packet: av.Packet, key: av.Packet) -> bool:
        time_s, key_s = self._source.seconds(packet.pts), self._source.seconds(key.pts)
        if time_s is None or key_s is None or packet.is_discard:
            return False
        # A frame shown before its keyframe refers to the group before, which must then be decoded.
        self._groups_are_closed &= time_s > key_s
        return self._groups_are_closed and time_s - key_s < LONGEST_S

    def _resolve(
        self, group: list[av.Packet], following: av.Packet
    ) -> Iterable[av.Packet | StillSpan]:
        largest = max((packet.size for packet in group[1:]), default=-_SLACK_BYTES)
        is_even = largest > 0 and not has_grown(largest, self._largest_before)
        self._largest_before = largest
        if not is_even:
            return group
        first, second = self._keyframe(group[0]), self._keyframe(following)
        if not (first and second and self._look_same(first, second)):
            return group
        return [StillSpan(first, sorted(packet.pts or 0 for packet in group))]

    def _keyframe(self, packet: av.Packet) -> av.VideoFrame | None:
        """None unless the packet is a whole picture by itself."""
        if self._latest is None or self._latest[0] is not packet:
            try:
                frames = self._decoder.decode(packet) + self._decoder.decode(None)
            except av.FFmpegError:
                frames = []
            self._decoder.flush_buffers()
            whole = (f for f in frames if f.key_frame and not (f.is_corrupt or f.interlaced_frame))
            self._latest = packet, next(whole, None)
        return self._latest[1]

    def _look_same(self, first: av.VideoFrame, second: av.VideoFrame) -> bool:
        display = self._display = self._display or Display(first, None)
        if {(first.width, first.height), (second.width, second.height)} != {display.stored_size}:
            return False
        return self._is_same(Frame(0, first, display), Frame(0, second, display))
