"""What a reader finds in a data set, before labels are unified and splits are settled."""

import os
import unicodedata
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from kgwatch.data.dataset import Split
from kgwatch.errors import KgwatchError
from kgwatch.files import file_hash

VIDEO_SUFFIXES = frozenset(
    {".mp4", ".m4v", ".mov", ".3gp", ".mkv", ".webm", ".avi", ".asf", ".wmv", ".flv", ".ogv"}
    | {".ts", ".mts", ".m2ts", ".mpg", ".mpeg", ".vob", ".mxf", ".dv", ".dav", ".ifv", ".gif"}
    | {".h264", ".264", ".h265", ".265", ".hevc", ".mjpeg", ".mjpg", ".y4m"}
)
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


@dataclass
class Listing:
    entries: list[Entry] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    packed_frames: dict[str, int] = field(default_factory=dict)
    """Frame counts of the videos whose features are packed in one archive per class."""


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


def files_under(folder: Path) -> Iterator[Path]:
    """Every file below a folder. Links are followed, each folder once."""
    waiting, seen = [folder], set()
    while waiting:
        current = waiting.pop()
        if not current.is_dir():
            yield current
        elif (real := current.resolve()) not in seen:
            seen.add(real)
            waiting += reversed(children(current))


def content_keys(paths: Mapping[str, Path]) -> dict[str, str]:
    """For each name, a text that it shares only with the names of identical files.

    Only files whose size is not unique are read.
    """
    sizes = {name: path.stat().st_size for name, path in paths.items() if os.access(path, os.R_OK)}
    counts = Counter(sizes.values())
    return {
        name: file_hash(path) if sizes.get(name) and counts[sizes[name]] > 1 else name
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
        relative = Path(written.replace("\\", "/"))
        path = self._root
        for part in relative.parts:
            alike = [path / part] if os.path.exists(path / part) else self._alike(path, part)  # noqa: PTH110
            if len(alike) != 1:
                return None
            path = alike[0]
        return path if path.is_file() else None

    def _alike(self, folder: Path, name: str) -> list[Path]:
        if folder not in self._contents:
            self._contents[folder] = {}
            for path in children(folder) if folder.is_dir() else ():
                self._contents[folder].setdefault(fold(path.name), []).append(path)
        return self._contents[folder].get(fold(name), [])
