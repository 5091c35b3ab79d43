"""Clips of a camera's main stream: its own packets in an MP4 file, and the room that they take."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import av

from kgwatch.edge.media import TICK

SUFFIX = ".main.mp4"
CODECS = "h264", "hevc"


class TimedPacket(NamedTuple):
    arrived: float
    """On the monotonic clock."""
    stamp_s: float
    """When it is shown, by the camera's clock."""
    is_keyframe: bool
    content: bytes


class MainClip(NamedTuple):
    codec: str
    width: int
    height: int
    parameter_sets: bytes
    """Which some cameras send only when a connection begins."""
    packets: Sequence[TimedPacket]
    """In decoding order, from a keyframe on."""

    def write(self, path: Path) -> None:
        first = self.packets[0]
        # What is shown before the keyframe refers to the group before it.
        later = [packet for packet in self.packets[1:] if packet.stamp_s > first.stamp_s]
        packets = [first._replace(content=self.parameter_sets + first.content), *later]
        shown = [round((packet.stamp_s - first.stamp_s) / TICK) for packet in packets]
        # RTP has no decoding times. These rise strictly, and none is after its picture is shown.
        decoded = [ticks + place for place, ticks in enumerate(sorted(shown))]
        delay = max(at - ticks for at, ticks in zip(decoded, shown, strict=True))
        with av.open(path, "w", format="mp4", options={"movflags": "+faststart"}) as container:
            stream = container.add_mux_stream(
                self.codec, width=self.width, height=self.height, time_base=TICK
            )
            for own, pts, dts in zip(packets, shown, decoded, strict=True):
                packet = av.Packet(own.content)
                packet.pts, packet.dts, packet.time_base = pts, dts - delay, TICK
                packet.stream, packet.is_keyframe = stream, own.is_keyframe
                container.mux(packet)


def keep_within(media: Path, max_bytes: float) -> None:
    """Delete the oldest main clips, but never the latest. Their events and other media stay."""
    with suppress(OSError):
        found = [(file.stat(), file) for file in media.glob(f"[!.]*{SUFFIX}")]
        excess = sum(status.st_size for status, _ in found) - max_bytes
        for status, file in sorted(found, key=lambda pair: pair[0].st_mtime)[:-1]:
            if excess <= 0:
                return
            file.unlink()
            excess -= status.st_size
