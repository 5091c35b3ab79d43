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


class Backlog:
    """For streams without reordered frames."""

    def __init__(self) -> None:
        self.packets: list[av.Packet] = []
        self._key_s, self._next_key_s, self._key_size = -math.inf, math.inf, 0
        self._largest, self._was_still = 0, False
        self._largest_before: int | None = None
        """None unless the whole of the previous group was still."""

    def holds(self, packet: av.Packet, time_s: float, is_still: bool) -> bool:
        """Offer each packet in turn. If one is not held, decode `take()` before it."""
        if packet.is_keyframe:
            self.packets = []
            self._key_s, self._next_key_s = time_s, 2 * time_s - self._key_s
            self._largest_before = self._largest if self._was_still else None
            self._key_size, self._largest, self._was_still = packet.size, 0, True
            return False
        self._largest = max(self._largest, packet.size)
        self._was_still &= is_still
        before = self._largest_before
        if before is None or not self._was_still or has_grown(self._largest, before):
            return False
        patience_s = LONGEST_S if before < _NOISELESS_SHARE * self._key_size else _LATEST_NOTICE_S
        if not 0 < self._next_key_s - time_s <= patience_s:
            return False
        self.packets.append(packet)
        return True

    def take(self) -> list[av.Packet]:
        packets, self.packets = self.packets, []
        return packets
