"""A small picture of one moment of a video."""

import io
from collections import deque
from contextlib import suppress
from itertools import takewhile
from pathlib import Path

import av
from PIL import Image

from kgwatch.errors import KgwatchError
from kgwatch.video.container import Container
from kgwatch.video.decode import VideoReader

_LONG_SIDE = 320
_NEAR_START_S = 20


class _Seekable(Container):
    def seek(self, time_s: float) -> float:
        """Go to the keyframe before a moment, and return its time. Some files cannot: then 0."""
        if time_s < _NEAR_START_S or self.clock_may_be_reset or not self.stamps_frames:
            return 0
        start_s = self.start_s or 0
        target = round((start_s + time_s) * av.time_base)
        self._container.seek(target)
        keyframe_s = self.seconds(next(self._container.demux(self.stream)).pts)
        self._container.seek(target)
        return time_s if keyframe_s is None else keyframe_s - start_s


def picture_at(video: Path, time_s: float) -> bytes | None:
    """A JPEG, or None if the video cannot be read there."""
    with suppress(KgwatchError, av.FFmpegError):
        source = video if video.is_dir() else _Seekable(video)
        with VideoReader(source) as reader:
            wait_s = time_s - (source.seek(time_s) if isinstance(source, _Seekable) else 0)
            for frame in deque(takewhile(lambda f: f.time_s <= max(wait_s, 0), reader), maxlen=1):
                shrink = min(1, _LONG_SIDE / max(frame.width, frame.height))
                size = (max(1, round(side * shrink)) for side in (frame.width, frame.height))
                Image.fromarray(frame.rgb(*size)).save(jpeg := io.BytesIO(), "JPEG", quality=80)
                return jpeg.getvalue()
    return None
