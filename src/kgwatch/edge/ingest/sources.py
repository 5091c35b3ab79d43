"""What the user asked to watch: cameras, devices and files, with their names and masks."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from kgwatch.edge.addresses import VARIABLE, Address
from kgwatch.edge.tls import Trust
from kgwatch.errors import KgwatchError
from kgwatch.video.container import printable
from kgwatch.video.mask import Polygon, rectangle
from kgwatch.video.pictures import numbered_pictures

MAX_SOURCES = 64
MAX_NAME_LENGTH = 200
RTSP_SCHEMES = "rtsp", "rtsps"
_SCHEMES = *RTSP_SCHEMES, "http", "https"
_NAMED = re.compile(r"((?:(?!://)[^=])+)=(.+)", re.DOTALL)


@dataclass(frozen=True)
class Source:
    name: str
    place: Path | Address
    masks: tuple[Polygon, ...] = ()
    """Areas that the model ignores and, unless `show_masked`, that no picture shows."""
    zones: tuple[Polygon, ...] = ()
    """If there are any, the model ignores the rest of the picture."""
    show_masked: bool = False
    fps: float | None = None
    aspect: float | None = None
    trust: Trust = field(default_factory=Trust)
    main_stream: Address | None = None
    """The same camera at full resolution, for clips."""

    @property
    def connection(self) -> tuple[object, ...]:
        """All that cannot change without opening it anew."""
        return self.place, self.fps, self.aspect, self.trust, self.main_stream

    @cached_property
    def live(self) -> bool:
        return isinstance(self.place, Address) or _names_device(self.place)


def parse_sources(texts: Sequence[str], masks: Sequence[str] = ()) -> list[Source]:
    """Read `[NAME=]SOURCE` arguments and `NAME=LEFT,TOP,RIGHT,BOTTOM` masks."""
    if len(texts) > MAX_SOURCES:
        raise KgwatchError(f"{len(texts)} sources are over the limit of {MAX_SOURCES}")
    sources = [_parse_source(text, f"source {number}") for number, text in enumerate(texts, 1)]
    for name, count in Counter(source.name for source in sources).items():
        if count > 1:
            raise KgwatchError(f"{count} sources are called {name!r}: write each as NAME=SOURCE")
    by_name = {source.name: source for source in sources}
    for text in masks:
        name, _, numbers = text.rpartition("=")
        if name not in by_name:
            raise KgwatchError(f"a mask must start with NAME=, one of: {', '.join(by_name)}")
        by_name[name] = replace(by_name[name], masks=(*by_name[name].masks, _box(name, numbers)))
    return list(by_name.values())


def _parse_source(text: str, role: str) -> Source:
    name = None
    if not _is_video(Path(text)) and (named := _NAMED.fullmatch(text)) and "@" not in named[1]:
        name, text = check_name(named[1].strip(), role), named[2]
    place = parse_place(text, role, Path())
    own_name = printable(place.stem) if isinstance(place, Path) else _camera_name(text, place)
    return Source(name or own_name, place)


def check_name(name: str, role: str) -> str:
    if not 0 < len(name) <= MAX_NAME_LENGTH or not name.isprintable():
        raise KgwatchError(f"{role} needs a name of 1 to {MAX_NAME_LENGTH} printable letters")
    return name


def parse_place(text: str, role: str, folder: Path) -> Path | Address:
    """A relative path starts at `folder`."""
    if text and (_is_video(folder / text) or _names_device(Path(text))):
        return folder / text
    if "://" in text or VARIABLE.match(text):
        return Address.parse(text, _SCHEMES, role)
    # What is neither may be a mistyped URL, password and all.
    shown = "" if re.search("[@=:]", text) else f" ({text})"
    raise KgwatchError(
        f"{role}{shown} is not a video file, a folder of numbered pictures, a device or a URL"
    )


def _is_video(path: Path) -> bool:
    try:
        return path.is_file() or bool(numbered_pictures(path))
    except OSError:
        return False


def _names_device(path: Path) -> bool:
    """A camera that is unplugged now may be there later."""
    return str(path).startswith(("/dev/video", "/dev/v4l/"))


def _camera_name(text: str, address: Address) -> str:
    """The host, and the path too if its parts are plain words, too short to be keys."""
    if whole := VARIABLE.fullmatch(text):
        return whole[1]
    path = address.parts.path
    plain = re.fullmatch(r"(/[A-Za-z0-9.-]{1,12})*", path) and path in text
    return str(address).partition("://")[2] + (path if plain else "")


def _box(name: str, numbers: str) -> Polygon:
    try:
        left, top, right, bottom = map(float, numbers.split(","))
        if 0 <= left < right <= 1 and 0 <= top < bottom <= 1:
            return rectangle(left, top, right, bottom)
    except ValueError:
        pass
    raise KgwatchError(
        f"the mask of {name} must be LEFT,TOP,RIGHT,BOTTOM as fractions from 0 to 1, "
        "such as 0,0,1,0.25 for the top quarter"
    )
