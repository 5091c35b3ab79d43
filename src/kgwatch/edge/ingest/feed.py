"""One thread for each source: connecting, decoding, sampling, and connecting again."""

import logging
import math
import threading
import time
from collections.abc import Iterator
from typing import Literal

from kgwatch.edge.addresses import Address
from kgwatch.edge.ingest.inbox import Inbox, QueuedSample
from kgwatch.edge.ingest.sources import Source
from kgwatch.edge.media import JpegFrame, to_jpeg_frame
from kgwatch.errors import KgwatchError
from kgwatch.video.decode import Frame, Stalled, VideoReader
from kgwatch.video.mask import Mask
from kgwatch.video.sampler import Sampler, Sampling

log = logging.getLogger(__name__)

FeedState = Literal["connecting", "streaming", "stalled", "down", "ended", "failed"]

MAX_LAG_S = 15.0
"""When decoding falls this far behind a camera, the backlog is dropped by connecting anew."""
_FIRST_RETRY_S, _LONGEST_RETRY_S = 0.5, 30.0
_STEADY_S = 10.0
_STREAM_OPTIONS = {
    "rtsp_transport": "tcp",  # over UDP, lost packets smear the picture
    "allowed_media_types": "video",  # or sound alone would keep a stalled camera connected
    "analyzeduration": "1000000",  # microseconds; the default delays the first score
}


class Feed(threading.Thread):
    def __init__(
        self,
        source: Source,
        sampling: Sampling,
        timeout_s: float,
        inbox: Inbox,
        stop: threading.Event,
    ) -> None:
        super().__init__(daemon=True)
        self.source = source
        self._state: FeedState = "connecting"
        self._last_frame = math.inf
        self.problem: str | None = None
        self.attempts = 0
        self.lost_s = 0.0
        """Video that was damaged, or skipped to catch up."""
        self.sampling = sampling
        self._timeout_s = timeout_s
        self._inbox = inbox
        self._stopping = stop

    @property
    def state(self) -> FeedState:
        # A read's deadline does not cover a device, or packets that never make a picture.
        silent = self.source.live and time.monotonic() - self._last_frame > self._timeout_s
        return "stalled" if silent and self._state == "streaming" else self._state

    def run(self) -> None:
        try:
            if self.source.live:
                self._keep_connected()
            elif self._attempt():
                self._state = "ended"
        finally:
            self._inbox.end(self.source.name)

    def _keep_connected(self) -> None:
        retry_s = _FIRST_RETRY_S
        while True:
            began = time.monotonic()
            if self._attempt() and not self._stopping.is_set():
                self._report("down", "the stream ended")
            if time.monotonic() - began > _STEADY_S + 2 * self._timeout_s:
                retry_s = _FIRST_RETRY_S
            if self._stopping.wait(retry_s):
                return
            retry_s = min(2 * retry_s, _LONGEST_RETRY_S)

    def _attempt(self) -> bool:
        """Read until the source ends. Returns whether it ended without an error."""
        self.attempts += 1
        broken: FeedState = "down" if self.source.live else "failed"
        try:
            with self._open() as reader:
                self._read(reader)
            return True
        except KgwatchError as error:
            self._report("stalled" if isinstance(error, Stalled) else broken, str(error))
        except Exception as error:
            # One camera's odd stream must not end its watch. The text might hold its address.
            self._report(broken, f"cannot read the video: {type(error).__name__}")
        return False

    def _open(self) -> VideoReader:
        place = self.source.place
        if not self.source.live:
            return VideoReader(str(place), rate=self.sampling.rate)
        if isinstance(place, Address):
            url, device_format, options = place.parts.geturl(), None, _STREAM_OPTIONS
        else:
            url, device_format, options = str(place), "video4linux2", {}
        return VideoReader(
            url,
            format=device_format,
            options=options,
            timeout=self._timeout_s,
            rate=self.sampling.rate,
        )

    def _read(self, reader: VideoReader) -> None:
        jpegs: list[JpegFrame] = []
        origin = math.inf

        def frames() -> Iterator[Frame]:
            nonlocal origin
            tick = -1
            for frame in reader:
                if self._stopping.is_set():
                    return
                # The earliest that any frame arrived, for its stamp, is taken as no lag.
                origin = min(origin, time.monotonic() - frame.time_s)
                if self.source.live:
                    self._check_lag(time.monotonic() - origin - frame.time_s)
                self._last_frame = time.monotonic()
                if self._state != "streaming":
                    self._report("streaming", None)
                self._count_gaps(reader)
                if tick != (tick := int(frame.time_s * self.sampling.rate)):
                    jpegs.append(to_jpeg_frame(frame))
                yield frame
            self._count_gaps(reader)

        for sample in Sampler(self.sampling, Mask(self.source.masks)).samples(frames()):
            due = origin + sample.time_s if self.source.live else time.monotonic()
            self._inbox.put(
                self.source.name, QueuedSample(sample, tuple(jpegs), self.attempts, due)
            )
            jpegs.clear()

    def _check_lag(self, lag_s: float) -> None:
        if lag_s > MAX_LAG_S:
            self.lost_s += lag_s
            raise KgwatchError("decoding fell behind the camera, so the backlog was dropped")

    def _count_gaps(self, reader: VideoReader) -> None:
        while reader.gaps:
            start, end = reader.gaps.pop(0)
            self.lost_s += end - start
            if not self.source.live:
                log.warning("%s: cannot decode %.1f s to %.1f s", self.source.name, start, end)

    def _report(self, state: FeedState, problem: str | None) -> None:
        if problem and problem != self.problem:
            log.warning("%s: %s", self.source.name, problem)
        elif not problem and self.source.live:
            log.info("%s: streaming from %s", self.source.name, self.source.place)
        self._state, self.problem = state, problem
