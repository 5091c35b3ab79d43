"""Going back to moments of a video, without decoding all of it where the format allows."""

import io
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import av
import numpy as np
from PIL import Image

from kgwatch.errors import KgwatchError
from kgwatch.video.container import Container
from kgwatch.video.decode import VideoReader
from kgwatch.video.frame import Frame

_LONG_SIDE = 320
_WORTH_SEEKING_S = 20


class _Seekable(Container):
    @property
    def can_seek(self) -> bool:
        return self.stamps_frames and not self.clock_may_be_reset

    def seek(self, time_s: float) -> float:
        """Go to the keyframe before a moment, and return its time. Some files cannot: then 0."""
        if time_s < _WORTH_SEEKING_S or not self.can_seek:
            return 0
        start_s = self.start_s or 0
        target = round((start_s + time_s) * av.time_base)
        self._container.seek(target)
        keyframe_s = self.seconds(next(self._container.demux(self.stream)).pts)
        self._container.seek(target)
        return time_s if keyframe_s is None else keyframe_s - start_s


def frames_in(
    video: Path,
    spans: Iterable[tuple[float, float]],
    fps: float | None = None,
    aspect: float | None = None,
) -> Iterator[Frame]:
    """The frames that lie in any of the spans, each once and in order, as far as they can be read.

    A file that cannot seek is decoded once, however many spans there are.
    """
    waiting = deque(sorted(spans))
    with suppress(KgwatchError, av.FFmpegError):
        while waiting:
            file = None if video.is_dir() else _Seekable(video)
            with VideoReader(file or video, fps=fps, aspect=aspect) as reader:
                offset_s, can_seek = (
                    (file.seek(waiting[0][0]), file.can_seek) if file else (0, False)
                )
                for frame in reader:
                    time_s, count = round(offset_s + frame.time_s, 6), len(waiting)
                    while waiting and time_s > waiting[0][1]:
                        waiting.popleft()
                    if not waiting:
                        return
                    if (ahead_s := waiting[0][0] - time_s) <= 0:
                        yield replace(frame, time_s=time_s)
                    elif can_seek and len(waiting) < count and ahead_s > _WORTH_SEEKING_S:
                        break
                else:
                    return


def thumbnail(frame: Frame) -> np.ndarray:
    """A small RGB picture. Its sides are even, as H.264 needs."""
    shrink = min(1.0, _LONG_SIDE / max(frame.width, frame.height))
    return frame.rgb(
        *(max(2, round(side * shrink / 2) * 2) for side in (frame.width, frame.height))
    )


def picture_at(video: Path, time_s: float) -> bytes | None:
    """A JPEG, or None if the video cannot be read there."""
    for frame in deque(frames_in(video, [(time_s - 1, time_s + 0.001)]), maxlen=1):
        Image.fromarray(thumbnail(frame)).save(jpeg := io.BytesIO(), "JPEG", quality=80)
        return jpeg.getvalue()
    return None
