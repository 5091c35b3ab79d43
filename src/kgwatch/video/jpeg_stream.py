"""JPEG pictures that arrive over a network, timed by their arrival.

They are found by their own markers. Cheap cameras get the multipart framing round them wrong in
every way, so that is not read at all.
"""

import time
from collections.abc import Generator, Iterator

import av

from kgwatch.errors import KgwatchError
from kgwatch.video.container import PacketSource

JPEG_START = b"\xff\xd8\xff"
MAX_PICTURE_BYTES = 32_000_000
_TICKS_PER_S = 1_000_000


class JpegStream(PacketSource):
    """Keeps the first picture of each 1 / `rate` seconds, so that a backlog is never decoded.

    An empty chunk says that a picture is complete. Otherwise the next one's start does.
    """

    name = "the stream"
    live = clock_may_be_reset = stamps_frames = True

    def __init__(self, chunks: Generator[bytes], rate: float) -> None:
        self.codec = self.decoder("mjpeg")
        self.period_s = 1 / rate
        self._chunks = chunks

    def close(self) -> None:
        self._chunks.close()

    def seconds(self, ticks: int | None) -> float | None:
        return None if ticks is None else ticks / _TICKS_PER_S

    def packets(self) -> Iterator[av.Packet | None]:
        first, slot = None, -1
        for picture in self._pictures():
            now = time.monotonic()
            first = now if first is None else first
            if slot != (slot := int((now - first) / self.period_s)):
                packet = self.picture_packet(picture)
                packet.pts = round((now - first) * _TICKS_PER_S)
                yield packet

    def _pictures(self) -> Iterator[bytes]:
        parser, pending = self.decoder("mjpeg"), 0
        for chunk in self._timed(self._chunks):
            pending += len(chunk)
            for piece in map(bytes, parser.parse(chunk)):
                if (start := piece.find(JPEG_START)) >= 0:
                    pending = 0
                    yield piece[start:]
            if not chunk:
                parser = self.decoder("mjpeg")
            if pending > MAX_PICTURE_BYTES:
                raise KgwatchError(f"the stream has no JPEG in {MAX_PICTURE_BYTES // 10**6} MB")
