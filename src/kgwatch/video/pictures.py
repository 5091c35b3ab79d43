"""A folder of numbered pictures as one video."""

import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import av

from kgwatch.errors import KgwatchError
from kgwatch.video.container import VIDEO_SUFFIXES, PacketSource
from kgwatch.video.corrections import ASSUMED_FPS, parse_fps

FPS_FILE = "fps.txt"
_CODECS = {
    "jpg": "mjpeg",
    "jpeg": "mjpeg",
    "png": "png",
    "tif": "tiff",
    "tiff": "tiff",
    "bmp": "bmp",
}
_NUMBERED = re.compile(r"(?!\.)(.*?)([0-9]+)([^0-9]*)\.(\w+)")


def numbered_pictures(folder: Path) -> list[Path]:
    """A folder's frames in order: its longest series of pictures named alike but for a number.

    Empty if there is no such series, or if the folder holds videos, whose thumbnails they may be.
    """
    series = defaultdict(list)
    for path in folder.iterdir() if folder.is_dir() else ():
        if path.suffix.lower() in VIDEO_SUFFIXES:
            return []
        if (name := _NUMBERED.fullmatch(path.name)) and name[4].lower() in _CODECS:
            series[name[1], name[3], name[4].lower()].append((int(name[2]), path))
    longest = max(sorted(series.values(), key=min), key=len, default=[])
    return [path for _, path in sorted(longest)] if len(longest) > 1 else []


def stated_fps(path: Path) -> float | None:
    """The number in the nearest fps.txt at or above a video that has no rate of its own."""
    path = path.absolute()
    for file in (folder / FPS_FILE for folder in (path, *path.parents)):
        if file.is_file():
            try:
                return parse_fps(file.read_text("utf-8-sig", "replace"))
            except ValueError as error:
                raise KgwatchError(f"{file}, read as UTF-8, {error}") from None
    return None


class PictureFolder(PacketSource):
    states_rate = False
    period_s = 1 / ASSUMED_FPS

    def __init__(self, folder: Path) -> None:
        self.name = str(folder)
        self._files = numbered_pictures(folder)
        if not self._files:
            raise KgwatchError(f"{folder} is not a video, nor a folder of numbered pictures")
        self.codec = self.decoder(_CODECS[self._files[0].suffix[1:].lower()])

    def packets(self) -> Iterator[av.Packet | None]:
        for file in self._files:
            try:
                # An empty packet would tell the decoder that the video has ended.
                yield self.picture_packet(file.read_bytes() or b"\0")
            except OSError as error:
                raise KgwatchError(f"cannot read {file}: {error.strerror}") from None
