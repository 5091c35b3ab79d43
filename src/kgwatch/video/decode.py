"""Decoding files and live streams alike into timed frames, with an account of what was lost."""

import heapq
import logging
import os
from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain
from pathlib import Path
from typing import Self

import av
from av.codec.context import Flags
from av.video.frame import PictureType

from kgwatch.errors import KgwatchError
from kgwatch.video.backlog import Backlog
from kgwatch.video.clock import Clock
from kgwatch.video.container import Container, PacketSource, Stalled, is_local
from kgwatch.video.corrections import ASSUMED_FPS
from kgwatch.video.frame import Display, Frame
from kgwatch.video.pictures import FPS_FILE, PictureFolder, stated_fps
from kgwatch.video.still_spans import IsSame, StillSpan, StillSpans

log = logging.getLogger(__name__)

__all__ = ["Frame", "Stalled", "VideoReader"]

MAX_WIDTH, MAX_HEIGHT = 8192, 4320
"""A frame of any shape may have as many pixels as this one."""
_MAX_LIVE_GAPS = 1000
_HALF_WIDTH_SIZES = ((960, 1080), (944, 1080))  # "1080N" of recorders, which seldom tag it


class VideoReader:
    """Iterate once for the frames of a video. Decoding uses the calling thread only.

    A `Path` is always a local file, or a folder of numbered pictures. So is a string, unless it is
    a URL or `format` names a device. `timeout` is in seconds, for opening and for each read.

    `fps` is the rate of a video that has no timestamps, and `aspect` its width over its height.

    With `rate`, the caller needs only the first frame at or after each multiple of 1 / `rate`
    seconds. Those always come; of the others, any that no frame refers to is not decoded.

    With `rate` and `is_same`, which compares two pictures, a file's still spans are not decoded
    either. Their frames repeat their first picture. So do a live stream's, while the caller sets
    `is_still` and its packets show no movement.

    After damage, frames resume at the next keyframe. Once iteration ends, `frames` and
    `duration_s` describe the whole video, with what was skipped or lost, and `gaps` lists the
    lost spans, a cut-off end among them.
    """

    def __init__(
        self,
        source: Path | str | PacketSource,
        *,
        format: str | None = None,
        options: Mapping[str, str] | None = None,
        timeout: float | None = None,
        rate: float | None = None,
        fps: float | None = None,
        aspect: float | None = None,
        is_same: IsSame | None = None,
    ) -> None:
        self.gaps: list[tuple[float, float]] = []
        self.is_still = False
        if isinstance(source, PacketSource):
            self._source = source
        elif is_local(source, format) and os.path.isdir(source):  # noqa: PTH112  (never raises)
            self._source = PictureFolder(Path(source))
        else:
            self._source = Container(source, format, options, timeout)
        self._codec = self._source.codec
        self._aspect = aspect
        self._check_size(self._codec.width, self._codec.height)
        self._codec.thread_count = 1
        # Damaged frames come out marked. Failing on every error instead would also refuse the
        # malformed private data that some cameras put in each frame.
        self._codec.flags |= Flags.output_corrupt
        self._clock = Clock(self._period_s(fps), self._source.clock_may_be_reset)
        self._display: Display | None = None
        self._lost_since: float | None = None
        self._lost_frames = 0
        self._dropped = 0
        self._keyframe_pts: int | None = None
        self._lost_tail_s = 0.0
        can_skip = self._source.stamps_frames and self._codec.name in ("h264", "hevc")
        self._rate = rate if can_skip else None
        self._is_same = is_same if self._rate else None
        self._backlog, self._keyframes_are_whole = Backlog(), True
        self._latest: av.VideoFrame | None = None
        self._recent_times: deque[float] = deque(maxlen=16)
        self._maybe_skipped: list[float] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._source.close()

    @property
    def frames(self) -> int:
        return self._clock.frames + self._lost_frames

    @property
    def duration_s(self) -> float:
        return round(self._clock.end_s + self._lost_tail_s, 6)

    @property
    def stated_s(self) -> float | None:
        """The length that the header states, if it does. It is only good for showing progress."""
        return self._source.stated_s

    @property
    def size(self) -> tuple[int, int]:
        """Of the latest frame, as displayed."""
        shown = self._display or self._codec
        return shown.width, shown.height

    @property
    def waited_s(self) -> float:
        """The time spent waiting for the source."""
        return self._source.waited_s

    def pause(self, seconds: float) -> None:
        """No frame is needed for this long."""
        self._source.pause(seconds)

    def __iter__(self) -> Iterator[Frame]:
        needs_keyframe = False
        source = self._source
        is_same = None if source.live else self._is_same
        for packet in StillSpans(source, is_same) if is_same else source.packets():
            if isinstance(packet, StillSpan):
                yield from self._accept(chain(self._drain(), packet.frames()))
                continue
            if packet is not None and needs_keyframe and not packet.is_keyframe:
                self._dropped += 1
                continue
            if packet is not None and (stand_in := self._stand_in(packet)):
                yield from self._accept([stand_in])
                continue
            decoded = None if packet is None else self._decode_after_backlog(packet)
            needs_keyframe = decoded is None
            yield from self._accept(self._drain() if decoded is None else decoded)
            if needs_keyframe:
                self._start_gap()
                self._dropped += packet is not None
        yield from self._accept(self._drain())
        if self._display is None:
            raise KgwatchError(f"{self._source.name} has no frame that can be decoded")
        self._finish()

    def _period_s(self, fps: float | None) -> float:
        source = self._source
        if not (fps or source.states_rate or source.live):
            fps = stated_fps(Path(source.name))
            if not fps:
                log.warning(
                    "%s states no frame rate, so its times rest on a guess of %d frames a second. "
                    "Give the true rate with --fps, or in a file %s beside it",
                    *(source.name, ASSUMED_FPS, FPS_FILE),
                )
        return 1 / fps if fps and not source.stamps_frames else source.period_s

    def _stand_in(self, packet: av.Packet) -> av.VideoFrame | None:
        """The latest picture in place of this packet's, if the packet can wait."""
        time_s, latest = self._source.seconds(packet.pts), self._latest
        if not (self._source.live and self._is_same and time_s is not None):
            return None
        is_plain = self._rate and self._keyframes_are_whole and not self._codec.has_b_frames
        may_wait = bool(self.is_still and is_plain and self._lost_since is None)
        if not (self._backlog.holds(packet, time_s, may_wait) and latest):
            return None
        latest.pts = packet.pts
        return latest

    def _decode_after_backlog(self, packet: av.Packet) -> list[av.VideoFrame] | None:
        self._codec.skip_frame = "NONREF"
        try:
            for earlier in self._backlog.take():
                self._codec.decode(earlier)
        except av.FFmpegError:
            return None
        return self._decode(packet)

    def _decode(self, packet: av.Packet) -> list[av.VideoFrame] | None:
        """The frames that this packet releases, or `None` if it is damaged."""
        self._codec.skip_frame = "NONREF" if self._is_spare(packet) else "DEFAULT"
        if packet.is_keyframe:
            self._keyframe_pts = packet.pts
        try:
            decoded = self._codec.decode(packet)
        except av.FFmpegError:
            return None
        for frame in decoded:
            # Cameras that refresh the picture strip by strip mark only the packet as a keyframe.
            if self._codec.has_b_frames:
                is_key = self._source.stamps_frames and frame.pts == self._keyframe_pts
            else:
                is_key = packet.is_keyframe
            frame.key_frame |= is_key  # type: ignore[misc]  # PyAV's stub lacks the setter.
            self._keyframes_are_whole &= not is_key or frame.pict_type == PictureType.I
            self._latest = frame if self._source.live else None
        return decoded

    def _drain(self) -> list[av.VideoFrame]:
        try:
            return self._codec.decode(None)
        except av.FFmpegError:
            return []
        finally:
            self._codec.flush_buffers()

    def _is_spare(self, packet: av.Packet) -> bool:
        """Whether an earlier frame of the same 1 / rate slot is already on its way."""
        stamp = self._source.seconds(packet.pts)
        if not self._rate or stamp is None or (time_s := self._clock.peek(stamp)) is None:
            return False
        slot_start = int(time_s * self._rate) / self._rate
        spare = any(slot_start <= other < time_s for other in self._recent_times)
        self._recent_times.append(time_s)
        if packet.is_keyframe:
            # Counting skipped frames by their stamps needs a clock that has not been set back.
            self._maybe_skipped = sorted(other for other in self._maybe_skipped if other < stamp)
        if spare and not packet.is_discard:
            heapq.heappush(self._maybe_skipped, stamp)
        return spare

    def _count_skipped(self, until: float) -> None:
        while self._maybe_skipped and self._maybe_skipped[0] <= until:
            stamp = heapq.heappop(self._maybe_skipped)
            if stamp < until and self._lost_since is None:
                self._clock.tick(stamp)

    def _accept(self, decoded: Iterable[av.VideoFrame]) -> Iterator[Frame]:
        for frame in decoded:
            stamp = self._source.stamp(frame)
            if stamp is not None:
                self._count_skipped(stamp)
            if frame.is_corrupt:
                self._start_gap()
            if frame.is_corrupt or (self._lost_since is not None and not frame.key_frame):
                self._dropped += 1
                continue
            if frame.interlaced_frame:
                self._rate = None  # A packet may be a single field, which would count as a frame.
            length_s = self._source.seconds(frame.duration) if self._source.stamps_frames else None
            time_s = self._clock.tick(
                stamp, length_s, self._dropped if self._lost_since is not None else 0
            )
            self._dropped = 0
            self._end_gap(time_s)
            yield Frame(time_s, frame, self._display_of(frame))

    def _start_gap(self) -> None:
        if self._display is None:
            if self._source.live:
                return  # Joining between keyframes is no damage.
            if (start := self._source.start_s) is not None:
                self._clock.start_at(start)
        if self._lost_since is None:
            self._lost_since = self._clock.end_s
        if self._codec.name == "hevc":
            self._rate = None  # With temporal layers, skipping can be the cause.

    def _end_gap(self, time_s: float) -> None:
        if self._lost_since is None:
            return
        if (lost := round((time_s - self._lost_since) / self._clock.period_s)) > 0:
            self.gaps.append((self._lost_since, time_s))
            self._lost_frames += lost
        self._lost_since = None
        if self._source.live:
            del self.gaps[:-_MAX_LIVE_GAPS]

    def _finish(self) -> None:
        self._count_skipped(float("inf"))
        self._lost_tail_s = self._dropped * self._clock.period_s + self._source.missing_tail_s()
        if self._lost_tail_s:
            self._start_gap()
        self._end_gap(self.duration_s)

    def _display_of(self, frame: av.VideoFrame) -> Display:
        if self._display is None or self._display.stored_size != (frame.width, frame.height):
            self._check_size(frame.width, frame.height)
            # The container's pixel shape overrides the codec's, but describes the first size only.
            coded = float(self._codec.sample_aspect_ratio or 0)
            shape = coded if self._display else self._source.pixel_aspect
            if not shape and (frame.width, frame.height) in _HALF_WIDTH_SIZES:
                shape = 1920 / frame.width
            self._display = Display(frame, shape, self._aspect)
        return self._display

    def _check_size(self, width: int, height: int) -> None:
        if width * height > MAX_WIDTH * MAX_HEIGHT:
            self._source.close()
            raise KgwatchError(
                f"{self._source.name} is {width}x{height}, "
                f"over the limit of {MAX_WIDTH}x{MAX_HEIGHT} pixels"
            )
