"""Snapshots and clips of events."""

import errno
import io
import logging
import math
import re
import shutil
from collections.abc import Callable, Collection, Sequence
from fractions import Fraction
from pathlib import Path
from typing import NamedTuple

import av
import numpy as np
from PIL import Image

from kgwatch.files import atomic_write
from kgwatch.video.frame import Frame

log = logging.getLogger(__name__)

_LONG_SIDE = 320
_RESERVE_BYTES = 20_000_000  # left for the database, which needs room even to forget events
_OWN_NAME = re.compile(r"([0-9a-f]{16}|\.[0-9a-f]+\.partial)\.(jpg|mp4)")
_TICK = Fraction(1, 90_000)


class JpegFrame(NamedTuple):
    time_s: float
    jpeg: bytes


def to_jpeg(picture: np.ndarray) -> bytes:
    buffer = io.BytesIO()
    Image.fromarray(picture).save(buffer, "JPEG", quality=90)
    return buffer.getvalue()


def to_jpeg_frame(frame: Frame) -> JpegFrame:
    """A small compressed copy, so that a clip's lead-in costs little memory."""
    shrink = min(1.0, _LONG_SIDE / max(frame.width, frame.height))
    width, height = (max(2, round(side * shrink / 2) * 2) for side in (frame.width, frame.height))
    return JpegFrame(frame.time_s, to_jpeg(frame.rgb(width, height)))


def write_clip(path: Path, jpegs: Sequence[JpegFrame], rate: float) -> None:
    """H.264 that keeps each frame's time, so that a clip can be trained on like any video."""
    with av.open(str(path), "w", format="mp4", options={"movflags": "+faststart"}) as container:
        stream = container.add_stream(
            "libx264", math.ceil(rate), {"preset": "superfast", "tune": "zerolatency", "crf": "23"}
        )
        stream.width, stream.height = Image.open(io.BytesIO(jpegs[0].jpeg)).size
        stream.pix_fmt, stream.time_base = "yuv420p", _TICK
        stream.codec_context.time_base, stream.codec_context.thread_count = _TICK, 1
        for jpeg in jpegs:
            frame = av.VideoFrame.from_image(Image.open(io.BytesIO(jpeg.jpeg)))
            frame.pts, frame.time_base = round((jpeg.time_s - jpegs[0].time_s) / _TICK), _TICK
            container.mux(stream.encode(frame))
        container.mux(stream.encode())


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


def delete_unclaimed(media: Path, claimed: Collection[str]) -> None:
    """Delete what a crash left behind, and nothing that a user put there."""
    for file in media.iterdir():
        if _OWN_NAME.fullmatch(file.name) and f"media/{file.name}" not in claimed:
            file.unlink()
