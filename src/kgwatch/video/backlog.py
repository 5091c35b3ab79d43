"""The packets of a still live camera, which wait undecoded until they are wanted.

A packet that has grown shows movement, and the backlog is decoded at once. Otherwise the next
keyframe makes it needless. Sensor noise can hide movement in the packets' sizes, so there they
wait only in the last second before a keyframe. No event is then noticed later than that.
"""

import math

import av

from kgwatch.video.still_spans import LONGEST_S, has_grown

_LATEST_NOTICE_S = 1.0
_NOISELESS_SHARE = 0.01
"""Of the keyframe's size. In packets this small, a passer-by cannot hide."""
_PATTERN_PACKETS = 4
"""Encoders repeat a pattern of larger and smaller packets, of up to this length."""
_MOST_PACKETS = 1000


class Backlog:
    """For streams without reordered frames."""

    def __init__(self) -> None:
        self._packets: list[av.Packet] = []
        self._key_s, self._next_key_s, self._key_size = -math.inf, math.inf, 0
        self._sizes: list[int] = []
        self._was_still = False
        self._sizes_before: list[int] = []
        """Of the previous group, if all of it was still."""

    def holds(self, packet: av.Packet, time_s: float, is_still: bool) -> bool:
        """Offer each packet in turn. If one is not held, decode `take()` before it."""
        if packet.is_keyframe:
            self._key_s, self._next_key_s = time_s, 2 * time_s - self._key_s
            self._sizes_before = self._sizes if self._was_still else []
            self._packets, self._sizes, self._was_still, self._key_size = [], [], True, packet.size
            return False
        # The packets that follow a keyframe are large, as they refine it.
        before = max(self._sizes_before[max(0, len(self._sizes) - _PATTERN_PACKETS) :], default=0)
        self._was_still &= is_still and len(self._sizes) < _MOST_PACKETS
        if not self._was_still:
            return False
        self._sizes.append(packet.size)
        if not before or has_grown(packet.size, before):
            self._sizes_before = []
            return False
        is_noisy = has_grown(before, round(_NOISELESS_SHARE * self._key_size))
        if not 0 < self._next_key_s - time_s <= (_LATEST_NOTICE_S if is_noisy else LONGEST_S):
            return False
        self._packets.append(packet)
        return True

    def take(self) -> list[av.Packet]:
        packets, self._packets = self._packets, []
        return packets
