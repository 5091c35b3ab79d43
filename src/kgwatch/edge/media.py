"""Snapshots and clips of events."""

import errno
import io
import itertools
import logging
import math
import re
import shutil
from collections.abc import Callable, Collection, Sequence
from fractions import Fraction
from pathlib import Path
from typing import BinaryIO, NamedTuple

import av
import numpy as np
from av.video.frame import PictureType
from av.video.reformatter import ColorRange, VideoReformatter
from PIL import Image

from kgwatch.files import atomic_write
from kgwatch.video.container import PacketSource
from kgwatch.video.excerpts import thumbnail
from kgwatch.video.frame import Frame

log = logging.getLogger(__name__)

CLIP_BEFORE_S = 4.0
CLIP_BEFORE_PEAK_S, _CLIP_AFTER_PEAK_S = 16.0, 12.0

_RESERVE_BYTES = 20_000_000  # left for the database, which needs room even to forget events
_OWN_NAME = re.compile(r"[0-9a-f]{16}\.(jpg|mp4)")
TICK = Fraction(1, 90_000)


class JpegFrame(NamedTuple):
    time_s: float
    jpeg: bytes


def to_jpeg(picture: np.ndarray) -> bytes:
    buffer = io.BytesIO()
    Image.fromarray(picture).save(buffer, "JPEG", quality=90)
    return buffer.getvalue()


def to_jpeg_frame(frame: Frame) -> JpegFrame:
    """A small compressed copy, so that a clip's lead-in costs little memory."""
    return JpegFrame(frame.time_s, to_jpeg(thumbnail(frame)))


def clip_span(start_s: float, peak_s: float) -> tuple[float, float]:
    """What an event's clip may show: always its peak, and its lead-in if that is near enough."""
    return max(start_s - CLIP_BEFORE_S, peak_s - CLIP_BEFORE_PEAK_S), peak_s + _CLIP_AFTER_PEAK_S


def write_clip(
    target: Path | BinaryIO, jpegs: Sequence[JpegFrame], rate: float, crf: int = 23
) -> None:
    """H.264 that keeps each frame's time, so that a clip can be trained on like any video."""
    # The index goes first so that a browser can play as it loads. FFmpeg needs a path for that.
    options = {"movflags": "+faststart"} if isinstance(target, Path) else {}
    encoding = {"preset": "superfast", "tune": "zerolatency", "crf": str(crf)}
    with av.open(target, "w", format="mp4", options=options) as container:
        stream = container.add_stream("libx264", math.ceil(rate), encoding)
        stream.cctx.width, stream.cctx.height = Image.open(io.BytesIO(jpegs[0].jpeg)).size
        stream.cctx.pix_fmt, stream.time_base = "yuv420p", TICK
        stream.cctx.time_base, stream.cctx.thread_count = TICK, 1
        decoder, converter = PacketSource.decoder("mjpeg"), VideoReformatter()
        decoder.thread_count = 1
        for jpeg, repeats in itertools.groupby(jpegs, lambda frame: frame.jpeg):
            (frame,) = decoder.decode(PacketSource.picture_packet(jpeg))
            frame = converter.reformat(
                frame, format="yuv420p", dst_color_range=ColorRange.MPEG, threads=1
            )
            frame.pict_type = PictureType.NONE  # or each would stay a keyframe
            for time_s, _ in repeats:
                frame.pts, frame.time_base = round((time_s - jpegs[0].time_s) / TICK), TICK
                container.mux(stream.encode(frame))
        container.mux(stream.encode())


def read_clip(clip: BinaryIO, start_s: float, from_s: float, to_s: float) -> list[JpegFrame]:
    """The frames in a span of a clip that `write_clip` made, whose first frame is at `start_s`."""
    jpegs = []
    with av.open(clip, "r") as container:
        container.streams.video[0].cctx.thread_count = 1
        for frame in container.decode(video=0):
            if (time_s := round(start_s + (frame.time or 0), 4)) > to_s:
                break
            if time_s >= from_s:
                jpegs.append(JpegFrame(time_s, to_jpeg(frame.to_ndarray(format="rgb24"))))
    return jpegs


def keep(folder: Path, name: str, write: Callable[[Path], object]) -> str | None:
    """Write `name` under the state folder. Without room, the event goes out without it."""
    try:
        if shutil.disk_usage(folder).free < _RESERVE_BYTES:
            raise OSError(errno.ENOSPC, "the disk is nearly full")
        with atomic_write(folder / name) as scratch:
            write(scratch)
    except (OSError, av.FFmpegError) as error:
        log.warning("cannot write %s: %s", name, error.strerror)
        return None
    return name


def report_unclaimed(media: Path, claimed: Collection[str]) -> None:
    """Media with no event may be all that is left of a lost database, so it is never deleted."""
    names = [file.name for file in media.iterdir() if _OWN_NAME.fullmatch(file.name)]
    if count := sum(f"media/{name}" not in claimed for name in names):
        log.warning(
            "%d files in %s belong to no stored event. They are kept, and never expire. If "
            "state.db was lost, stop the box and put a backup in its place",
            *(count, media),
        )
