"""Opening a file, a camera or a device, and reading its video packets."""

import os
import re
import time
import warnings
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import BinaryIO, cast

import av
from av.format import Flags
from av.stream import Disposition

from kgwatch.errors import KgwatchError
from kgwatch.video.corrections import ASSUMED_FPS, MAX_FPS

VIDEO_SUFFIXES = frozenset(
    {".mp4", ".m4v", ".mov", ".3gp", ".mkv", ".webm", ".avi", ".asf", ".wmv", ".flv", ".ogv"}
    | {".ts", ".mts", ".m2ts", ".mpg", ".mpeg", ".vob", ".mxf", ".dv", ".dav", ".ifv", ".gif"}
    | {".h264", ".264", ".h265", ".265", ".hevc", ".mjpeg", ".mjpg", ".y4m"}
)
# Containers that hold their own video. Playlists, which name other files and hosts, are not here.
_FILE_FORMATS = (
    "mov,matroska,avi,mpegts,mpeg,asf,flv,live_flv,dhav,ifv,mxf,nut,ogg,dv,wtv,rm,gif,ivf,obu,"
    "h264,hevc,m4v,mpegvideo,mjpeg,mpjpeg,jpeg_pipe,yuv4mpegpipe"
)
_BARE_JPEG_FORMATS = ("mjpeg", "mpjpeg", "jpeg_pipe")
_STATE_THEIR_LENGTH = ("avi", "matroska", "flv", "asf")
_URL = re.compile(r"[A-Za-z][A-Za-z0-9+.-]*://")
_LAST_PACKET_SLACK_S = 0.25
_FRAMING_BYTES = 64
_SOCKET_BYTES = 150_000  # what Linux holds unread by default, even over UDP

# Options are given for every demuxer that a source may turn out to need.
warnings.filterwarnings("ignore", category=av.error.UnusedOptionWarning, module=__name__)


class Stalled(KgwatchError):
    """A live source sent nothing before its deadline."""


class PacketSource:
    """Packets of compressed video, and what is known of their timing."""

    name: str
    codec: av.VideoCodecContext
    period_s: float
    """The nominal time between frames."""
    states_rate = True
    """False if `period_s` is only assumed."""
    stamps_frames = False
    """Whether packets say when they are shown."""
    live = False
    clock_may_be_reset = False
    start_s: float | None = None
    stated_s: float | None = None
    """The length that its header states, which may be wrong."""
    pixel_aspect: float | None = None
    waited_s = 0.0
    """The time spent waiting for packets."""

    def packets(self) -> Iterator[av.Packet | None]:
        """The video packets, with `None` wherever some are known to be lost."""
        raise NotImplementedError

    def close(self) -> None:
        """Let go of the file or the connection."""

    def pause(self, seconds: float) -> None:
        """Let packets gather, if none can be lost by that: waking for each costs more than
        reading it."""

    def seconds(self, ticks: int | None) -> float | None:
        return None

    def stamp(self, frame: av.VideoFrame) -> float | None:
        return self.seconds(frame.pts) if self.stamps_frames else None

    def missing_tail_s(self) -> float:
        """How much video the header promises beyond what `packets` gave."""
        return 0.0

    @staticmethod
    def decoder(name: str) -> av.VideoCodecContext:
        return cast(av.VideoCodecContext, av.CodecContext.create(name, "r"))

    @staticmethod
    def picture_packet(picture: bytes) -> av.Packet:
        packet = av.Packet(len(picture))  # Made by size, it has the padding that decoders read.
        packet.update(picture)
        packet.is_keyframe = True
        return packet

    def _timed[Item](self, items: Iterator[Item]) -> Iterator[Item]:
        self._waiting_since = time.monotonic()
        for item in items:
            self.waited_s += time.monotonic() - self._waiting_since
            yield item
            self._waiting_since = time.monotonic()


class Container(PacketSource):
    """An open container and its main video stream. No message holds a live source's address."""

    def __init__(
        self,
        source: Path | str | BinaryIO,
        format: str | None = None,
        options: Mapping[str, str] | None = None,
        timeout: float | None = None,
    ) -> None:
        self.live = not is_local(source, format)
        self.name = "the stream" if self.live else str(source)
        self._timeout = timeout
        self._waiting_since = time.monotonic()
        options = dict(options or {})
        if not self.live:
            source = f"file:{Path(str(source)).absolute()}"
        if not self.live or not isinstance(source, str):
            options |= {"protocol_whitelist": "file", "format_whitelist": _FILE_FORMATS}
        try:
            self._container = av.open(
                source, "r", format=format, container_options=options, timeout=timeout
            )
        except (av.FFmpegError, ValueError) as error:
            raise self._failure("open", error) from None
        stream = self._container.streams.best("video")
        if not stream or not stream.cctx or stream.disposition & Disposition.attached_pic:
            self.close()
            raise KgwatchError(f"{self.name} has no video stream that can be decoded")
        self.stream = video = cast(av.VideoStream, stream)
        base = stream.time_base
        self._tick = (base.numerator, base.denominator) if base else None
        self._kind = self._container.format.name.split(",")[0]
        flags = Flags(self._container.format.flags)
        self.clock_may_be_reset = self.live or Flags.ts_discont in flags
        # AVI stamps its packets in decoding order, and FFmpeg makes up the stamps of bare JPEGs.
        is_raw = Flags.no_timestamps in flags or self._kind in _BARE_JPEG_FORMATS
        self.stamps_frames = not is_raw and self._kind != "avi"
        self.codec = self.stream.cctx
        rates = [self.codec.framerate] if is_raw else [video.average_rate, video.guessed_rate]
        rate = next((rate for rate in rates if rate and rate <= MAX_FPS), None)
        self.states_rate = bool(rate) or not is_raw
        self.period_s = 1 / float(rate or ASSUMED_FPS)
        self.start_s = self.seconds(stream.start_time)
        self.stated_s = (self._container.duration or 0) / av.time_base
        self.pixel_aspect = float(self.stream.sample_aspect_ratio or 0)
        self._reached_s = 0.0
        self._is_small = self._kind == "rtsp"
        """Whether each second of the stream so far would have fitted in its socket."""
        self._second, self._second_bytes = 0, 0

    def close(self) -> None:
        self._container.close()

    def pause(self, seconds: float) -> None:
        if self._is_small and self._second and 0 < seconds < 1:
            time.sleep(seconds)
            self.waited_s += seconds

    def seconds(self, ticks: int | None) -> float | None:
        return None if ticks is None or not self._tick else ticks * self._tick[0] / self._tick[1]

    def stamp(self, frame: av.VideoFrame) -> float | None:
        return self.seconds(frame.dts) if self._kind == "avi" else super().stamp(frame)

    def packets(self) -> Iterator[av.Packet | None]:
        find_losses = self._transport_losses if self._kind == "mpegts" else self._losses
        try:
            yield from find_losses(self._demux())
        except av.FFmpegError as error:
            if self.live or isinstance(error, OSError):
                raise self._failure("read", error) from None
            yield None

    def _demux(self) -> Iterator[av.Packet]:
        for packet in self._timed(self._container.demux()):
            if not packet.size:
                continue
            if self._kind in _STATE_THEIR_LENGTH and packet.pts is not None and packet.time_base:
                end_s = float((packet.pts + (packet.duration or 0)) * packet.time_base)
                self._reached_s = max(self._reached_s, end_s)
            if self._is_small:
                self._weigh(packet)
            yield packet

    def _weigh(self, packet: av.Packet) -> None:
        if self._second != (second := int(self.seconds(packet.pts) or 0)):
            self._second, self._second_bytes = second, 0
        self._second_bytes += packet.size
        self._is_small = self._second_bytes <= _SOCKET_BYTES

    def _transport_losses(self, packets: Iterator[av.Packet]) -> Iterator[av.Packet | None]:
        """This demuxer flags the last packet but one before a break."""
        flags = [False, False]
        for packet in packets:
            if packet.stream_index == self.stream.index:
                flags.append(packet.is_corrupt)
                if flags.pop(0):
                    yield None
                yield packet

    def _losses(self, packets: Iterator[av.Packet]) -> Iterator[av.Packet | None]:
        """Matroska and FLV step over damage in silence, but bytes and time both go missing."""
        next_byte, latest_s, skipped_bytes = None, None, False
        for packet in packets:
            if packet.pos is not None and self._kind in ("matroska", "flv"):
                skipped_bytes |= packet.pos > (next_byte or packet.pos) + _FRAMING_BYTES
                # Packets laced into one block share its position.
                next_byte = max(packet.pos, next_byte or 0) + packet.size
            if packet.stream_index != self.stream.index:
                continue
            if (stamp := self.seconds(packet.pts)) is not None:
                jumped = latest_s is not None and stamp - latest_s > 1.5 * self.period_s
                if skipped_bytes and jumped:
                    yield None
                latest_s, skipped_bytes = max(stamp, latest_s or 0), False
            yield None if packet.is_corrupt else packet

    def missing_tail_s(self) -> float:
        if self.live:
            return 0.0
        size = self._container.size
        if self._kind == "mpegts" and size:
            # It has no header, but a cut seldom falls between two of its fixed-size units.
            return self.period_s * all(size % unit for unit in (188, 192, 204))
        if self._kind == "mov" and size:
            lost = sum(entry.pos + entry.size > size for entry in self.stream.index_entries)
            return lost * self.period_s
        promised_s = 0.0
        if self._kind == "avi":
            promised_s = self.seconds(self.stream.frames) or 0.0
        elif self._kind in _STATE_THEIR_LENGTH:
            promised_s = (self._container.duration or 0) / av.time_base
        missing_s = promised_s - self._reached_s
        return missing_s if missing_s > max(_LAST_PACKET_SLACK_S, 1.5 * self.period_s) else 0.0

    def _failure(self, action: str, error: Exception) -> KgwatchError:
        # Some protocols report a deadline as bad data.
        late = self._timeout and time.monotonic() - self._waiting_since >= self._timeout
        if late or isinstance(error, av.ExitError | TimeoutError):
            return Stalled(f"cannot {action} {self.name}: nothing arrived in time")
        reason = getattr(error, "strerror", None) or "this FFmpeg lacks its format"
        if not self.live and not isinstance(error, OSError):
            reason = "it is not a video file, or it is damaged or unfinished"
        return KgwatchError(f"cannot {action} {self.name}: {reason}")


def is_local(source: object, format: str | None) -> bool:
    """A `Path` is. So is a string, unless it is a URL or `format` names a device."""
    if isinstance(source, str):
        return not (format or _URL.match(source))
    return isinstance(source, Path)


def printable(name: object) -> str:
    """A file's name with any byte that is not UTF-8 written as \\xNN."""
    return os.fsencode(str(name)).decode(errors="backslashreplace")
