"""Reading UCF-Crime from its authors' lists, as videos or as features packed by class."""

import hashlib
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path, PurePosixPath

from kgwatch.data.archives import read_arrays
from kgwatch.data.dataset import Split
from kgwatch.data.exports import frame_period_s
from kgwatch.data.labels import is_normal
from kgwatch.data.listing import Entry, Listing, content_keys, fold, name_of, named_as_video
from kgwatch.data.problems import some
from kgwatch.data.tables import read_text
from kgwatch.errors import KgwatchError

FPS = 30
"""The rate of the published videos, for features that come without them."""
_ANNOTATIONS = r"temporal_anomaly_annotation.*\.(txt|csv)"
_TRAIN_LIST = r"anomaly_train\.txt"
_TEST_LIST = r"anomaly_test\.txt"
_FRAME_COUNTS = r"(train|test)_annotation\.txt"

type Row = tuple[str, str, list[str]]
"""Where it stands, the video that it names, and its other cells."""


def is_ucf_crime(files: Sequence[Path]) -> bool:
    return bool(_named(files, _ANNOTATIONS) or _named(files, _TRAIN_LIST))


def read_ucf_crime(root: Path, files: Sequence[Path]) -> Listing:
    """Lists and videos are joined by file name, wherever under `root` they were unpacked."""
    listing = Listing()
    found = _videos(root, files) or _packed(files, listing)
    lists = [list(_rows(files, name, listing)) for name in (_ANNOTATIONS, _TRAIN_LIST, _TEST_LIST)]
    annotated, training, testing = ({_key(row[1]): row for row in rows} for rows in lists)
    if absent := [row[1] for key, row in (training | annotated).items() if key not in found]:
        listing.notes.append(f"{len(absent)} listed videos are not in the folder: {some(absent)}")
    for origin, written, cells in lists[0]:
        if _key(written) in found:
            try:
                listing.entries += _events(origin, *found[_key(written)], cells)
            except (ValueError, KgwatchError) as error:
                listing.problems.append(f"{origin}: {error}")
    unlisted = []
    for key, (name, path) in found.items():
        label = re.split(r"_?\d", PurePosixPath(name).stem)[0]
        split: Split = "train" if key in training else "test"
        if key in training or (key not in annotated and key in testing and is_normal(label)):
            origin = (training.get(key) or testing[key])[0]
            listing.entries.append(Entry(origin, name, path, label, split))
        elif key in annotated:
            continue
        elif training and testing and key not in testing:
            unlisted.append(name)
        else:
            listing.problems.append(
                f"{name} has no interval in the temporal annotations, "
                "and is not in Anomaly_Train.txt"
            )
    if unlisted:
        listing.notes.append(
            f"{len(unlisted)} videos in neither list are left out: {some(unlisted)}"
        )
    _settle_copies(listing)
    return listing


def _settle_copies(listing: Listing) -> None:
    """The published set repeats about twenty videos under other names, some across its split."""
    content = _contents(listing)
    tested = {content[entry.name] for entry in listing.entries if entry.split == "test"}
    groups: dict[str, str] = {}
    kept, copies = [], []
    for entry in sorted(listing.entries, key=lambda entry: entry.name):
        if entry.split == "train" and content[entry.name] in tested:
            copies.append(entry.name)
        else:
            # By file name alone, so that the split does not depend on how the parts were unpacked.
            group = groups.setdefault(content[entry.name], _key(entry.name))
            kept.append(replace(entry, group=group))
    listing.entries = kept
    if copies:
        listing.notes.append(
            f"{len(copies)} training videos are copies of test videos and are left out: "
            + some(copies)
        )


def _contents(listing: Listing) -> dict[str, str]:
    """For each video, a text that it shares with its exact copies only."""
    paths = {entry.name: entry.path for entry in listing.entries}
    if not listing.packed_frames:
        return content_keys(paths)
    contents = {}
    for archive in set(paths.values()):
        arrays = read_arrays(archive, ["names", "codes"])
        for name, codes in zip(arrays["names"].ravel(), arrays["codes"], strict=False):
            contents[str(name)] = hashlib.sha256(codes.tobytes()).hexdigest()
    return {name: contents.get(name, name) for name in paths}


def _key(written: str) -> str:
    return fold(PurePosixPath(written.replace("\\", "/")).stem)


def _named(files: Sequence[Path], pattern: str) -> list[Path]:
    return [path for path in files if re.fullmatch(pattern, path.name.casefold())]


def _cells(line: str) -> list[str]:
    """A comma separates only if it follows the name, so that 1,200 is not read as two numbers."""
    separators = r"\s;|," if re.match(r"\s*[^\s,;|]+\s*,", line) else r"\s;|"
    return re.findall(rf'[^{separators}"\ufeff]+', line)


def _rows(files: Sequence[Path], pattern: str, listing: Listing) -> Iterator[Row]:
    """Lines that name a video. Titles and headers do not."""
    for path in _named(files, pattern):
        for number, line in enumerate(read_text(path).split("\n"), 1):
            written, *cells = _cells(line) or [""]
            origin = f"{path.name} line {number}"
            if written.startswith("#"):
                continue
            if named_as_video(PurePosixPath(written)):
                yield origin, written, cells
            elif re.search(r"\d_x264", line, re.IGNORECASE):
                listing.problems.append(f"{origin}: it does not start with a video's file name")


def _videos(root: Path, files: Sequence[Path]) -> dict[str, tuple[str, Path]]:
    videos = [path for path in files if named_as_video(path)]
    # The authors repeat some normal videos in a folder for another task: those lose a tie.
    videos.sort(key=lambda path: "event" not in path.parent.name.casefold())
    return {_key(path.name): (name_of(path, root), path) for path in videos}


def _packed(files: Sequence[Path], listing: Listing) -> dict[str, tuple[str, Path]]:
    counts = {
        _key(written): int(cells[0])
        for _, written, cells in _rows(files, _FRAME_COUNTS, listing)
        if cells and re.fullmatch(r"[1-9][0-9]{0,8}", cells[0])
    }
    found = {}
    for archive in _named(files, r".*\.npz"):
        for name in map(str, read_arrays(archive, ["names"])["names"].ravel()):
            found[_key(name)] = name, archive
            if _key(name) in counts:
                listing.packed_frames[name] = counts[_key(name)]
            else:
                listing.problems.append(
                    f"{name} has no frame count in Train_Annotation.txt or Test_Annotation.txt"
                )
    return found


def _events(origin: str, name: str, path: Path, cells: list[str]) -> list[Entry]:
    """Frames are numbered from 1, an event includes its last frame, and -1 means none."""
    words = [cell for cell in cells if cell[0].isalpha()]
    label, numbers = " ".join(words), cells[len(words) :]
    whole = all(re.fullmatch(r"(-1|\d{1,9})(\.0+)?", number) for number in numbers)
    if not label or not whole or len(numbers) % 2:
        raise ValueError(f"expected {name}, its class, and pairs of first and last frame numbers")
    frames = [int(float(number)) for number in numbers]
    spans = [span for span in zip(frames[::2], frames[1::2], strict=True) if span != (-1, -1)]
    if any(not 0 <= first <= last or not last for first, last in spans):
        raise ValueError(f"an event of {name} ends before it starts")
    if not spans:
        if not is_normal(label):
            raise ValueError(f"{name} is {label} but has no interval")
        return [Entry(origin, name, path, label, "test")]
    period_s = frame_period_s(path) if named_as_video(path) else 1 / FPS
    intervals = [(max(a - 1, 0) * period_s, b * period_s) for a, b in spans]
    return [
        Entry(origin, name, path, label, "test", interval=(round(start, 6), round(end, 6)))
        for start, end in intervals
    ]
