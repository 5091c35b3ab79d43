"""What a reader finds in a data set, before labels are unified and splits are settled."""

import hashlib
import os
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from pathlib import Path, PurePath

from kgwatch.data.dataset import Split
from kgwatch.errors import KgwatchError
from kgwatch.files import file_hash
from kgwatch.video.container import VIDEO_SUFFIXES
from kgwatch.video.pictures import numbered_pictures, stated_fps

FEATURE_SUFFIXES = frozenset({".npz", ".npy"})
SPLIT_NAMES: dict[str, Split] = {
    "train": "train",
    "training": "train",
    "val": "val",
    "valid": "val",
    "validation": "val",
    "test": "test",
    "testing": "test",
}
_SYSTEM_FILES = {"thumbs.db", "desktop.ini", "__macosx", "@eadir", "$recycle.bin"}


@dataclass(frozen=True)
class Entry:
    """One row of a manifest, or its like in another layout. A video may have several."""

    origin: str
    """Where a user would look to mend it: a file and line, or a folder."""
    name: str
    path: Path
    label: str
    split: Split | None = None
    group: str = ""
    site: str = ""
    interval: tuple[float, float] | None = None
    rank: int = 0
    """The place of its source's folder among the sources'."""


@dataclass
class Listing:
    entries: list[Entry] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    packed_frames: dict[str, int] = field(default_factory=dict)
    """Frame counts of the videos whose features are packed in one archive per class."""


def named_as_video(path: PurePath) -> bool:
    return path.suffix.casefold() in VIDEO_SUFFIXES


def split_named(text: str) -> Split | None:
    if text and text.casefold() not in SPLIT_NAMES:
        raise ValueError(f"the split is {text!r}, not train, val or test")
    return SPLIT_NAMES.get(text.casefold())


def fold(text: str) -> str:
    """The text as Windows and macOS compare file names."""
    return unicodedata.normalize("NFC", text).casefold()


def name_of(path: Path, root: Path) -> str:
    """A video's name, which is the same on every machine."""
    name = unicodedata.normalize("NFC", Path(os.path.relpath(path, root)).as_posix())
    return name.encode(errors="backslashreplace").decode()


def children(folder: Path) -> list[Path]:
    """A folder's contents in order, less what operating systems leave behind."""
    try:
        found = sorted(folder.iterdir())
    except OSError as error:
        raise KgwatchError(f"cannot read {folder}: {error.strerror}") from None
    return [path for path in found if path.name[0] != "." and fold(path.name) not in _SYSTEM_FILES]


def files_under(
    folder: Path, guard: Callable[[], AbstractContextManager[None]] = nullcontext
) -> Iterator[Path]:
    """Every file below a folder. Links are followed, each folder once.

    `guard` may catch the failure to read one entry, so that the others are still listed.
    """
    waiting, seen = [folder], set()
    while waiting:
        current = waiting.pop()
        with guard():
            if not current.is_dir():
                yield current
            elif (real := current.resolve()) not in seen:
                seen.add(real)
                waiting += reversed(children(current))


def content_hash(video: Path) -> str:
    """Of a file or a folder of numbered pictures, with the rate that the user states for it."""
    fps = stated_fps(video)
    if not video.is_dir() and fps is None:
        return file_hash(video)
    hashes = map(file_hash, numbered_pictures(video) or [video])
    return hashlib.sha256(f"{fps} {' '.join(hashes)}".encode()).hexdigest()


def content_keys(paths: Mapping[str, Path]) -> dict[str, str]:
    """For each name, a text that it shares only with the names of identical files.

    Only files whose size is not unique are read.
    """
    sizes = {name: _size(path) for name, path in paths.items() if os.access(path, os.R_OK)}
    counts = Counter(sizes.values())
    return {
        name: content_hash(path) if sizes.get(name) and counts[sizes[name]] > 1 else name
        for name, path in paths.items()
    }


class FileFinder:
    """Finds a path that was written on another system: backslashes, other case, other accents."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._contents: dict[Path, dict[str, list[Path]]] = {}

    def find(self, written: str) -> Path | None:
        if os.path.isfile(self._root / written):  # noqa: PTH113  (Path.is_file can raise)
            return self._root / written
        path, absent = self._follow(written)
        return path if not absent and (path.is_file() or numbered_pictures(path)) else None

    def absent_folder(self, written: str) -> str:
        """The outermost folder of a path that does not exist, if there is one."""
        _, absent = self._follow(written)
        return str(Path(*_parts(written)[: 1 - absent])) if absent > 1 else ""

    def _follow(self, written: str) -> tuple[Path, int]:
        """The last of a path's parts that exists, and how many are left after it."""
        path, parts = self._root, _parts(written)
        for index, part in enumerate(parts):
            alike = [path / part] if os.path.exists(path / part) else self._alike(path, part)  # noqa: PTH110
            if len(alike) != 1:
                return path, len(parts) - index
            path = alike[0]
        return path, 0

    def _alike(self, folder: Path, name: str) -> list[Path]:
        if folder not in self._contents:
            self._contents[folder] = {}
            for path in children(folder) if folder.is_dir() else ():
                self._contents[folder].setdefault(fold(_as_typed(path.name)), []).append(path)
        return self._contents[folder].get(fold(name), [])


def _size(video: Path) -> int:
    return sum(file.stat().st_size for file in numbered_pictures(video) or [video])


def _parts(written: str) -> tuple[str, ...]:
    return Path(written.replace("\\", "/")).parts


def _as_typed(name: str) -> str:
    """Bytes of a file name that are not UTF-8, as from an old recorder's card, read as Latin-1."""
    return re.sub("[\udc80-\udcff]", lambda byte: chr(ord(byte[0]) - 0xDC00), name)
