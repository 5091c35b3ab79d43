"""A camera's high-resolution stream, which is never decoded. Its packets are kept for clips."""

import logging
import threading
import time
from collections import deque

from kgwatch.edge.addresses import Address
from kgwatch.edge.ingest.connect import open_rtsp
from kgwatch.edge.ingest.retry import attempts
from kgwatch.edge.main_clips import CODECS, MainClip, TimedPacket
from kgwatch.edge.tls import Trust
from kgwatch.errors import KgwatchError
from kgwatch.video.clock import LONGEST_PAUSE_S
from kgwatch.video.container import Container

log = logging.getLogger(__name__)

KEPT_S = 45.0
"""The longest clip, with the keyframe before it and the lag of scoring."""
KEPT_BYTES = 64_000_000
_MOST_REORDERING_S = 1.0


class MainStream(threading.Thread):
    def __init__(
        self, camera: str, address: Address, trust: Trust, timeout_s: float, stop: threading.Event
    ) -> None:
        super().__init__(daemon=True)
        self.problem: str | None = None
        self._camera, self._address, self._trust = camera, address, trust
        self._timeout_s, self._stopping = timeout_s, stop
        self._lock = threading.Lock()
        self._packets: deque[TimedPacket] = deque()
        self._blank: MainClip | None = None
        self._bytes = 0

    def clip(self, from_at: float, peak_at: float) -> MainClip | None:
        """All since the keyframe before `from_at`, if that holds `peak_at`. Times are monotonic."""
        with self._lock:
            packets, blank = list(self._packets), self._blank
        keys = [place for place, packet in enumerate(packets) if packet.is_keyframe]
        if not (blank and keys and packets[keys[0]].arrived <= peak_at <= packets[-1].arrived):
            return None
        first = max((place for place in keys if packets[place].arrived <= from_at), default=keys[0])
        return blank._replace(packets=packets[first:])

    def run(self) -> None:
        for _ in attempts(self._stopping, self._timeout_s):
            try:
                with open_rtsp(self._address, self._trust, self._timeout_s) as stream:
                    self._read(stream)
                problem = "the stream ended"
            except KgwatchError as error:
                problem = str(error)
            except Exception as error:  # Its text might hold the camera's address.
                problem = f"cannot read the video: {type(error).__name__}"
            if problem != self.problem and not self._stopping.is_set():
                log.warning("%s: main stream: %s", self._camera, problem)
            self.problem = problem

    def _read(self, stream: Container) -> None:
        codec, latest_s = stream.codec, None
        if codec.name not in CODECS:
            raise KgwatchError(f"it must be H.264 or H.265, not {codec.name}")
        blank = MainClip(codec.name, codec.width, codec.height, codec.extradata or b"", ())
        for packet in stream.packets():
            if self._stopping.is_set():
                return
            if packet is None or (stamp_s := stream.seconds(packet.pts)) is None:
                continue
            with self._lock:
                if latest_s is None or not (
                    -_MOST_REORDERING_S < stamp_s - latest_s < LONGEST_PAUSE_S
                ):  # One clip cannot span two clocks.
                    self._packets, self._bytes, self._blank = deque(), 0, blank
                self._add(TimedPacket(time.monotonic(), stamp_s, packet.is_keyframe, bytes(packet)))
            latest_s, self.problem = stamp_s, None

    def _add(self, packet: TimedPacket) -> None:
        packets = self._packets
        packets.append(packet)
        self._bytes += len(packet.content)
        while packets and (
            self._bytes > KEPT_BYTES or packets[0].arrived < packet.arrived - KEPT_S
        ):
            self._bytes -= len(packets.popleft().content)
