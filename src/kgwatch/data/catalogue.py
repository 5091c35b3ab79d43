"""From any supported layout to one list of labelled videos, each in a split."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from kgwatch.data.dataset import NORMAL, Split, Video
from kgwatch.data.folders import read_class_folders
from kgwatch.data.labels import label_key, spell_classes
from kgwatch.data.listing import FEATURE_SUFFIXES, Entry, Listing, children, files_under, fold
from kgwatch.data.manifest import read_manifest
from kgwatch.data.problems import refuse, some, why_unreadable
from kgwatch.data.splits import split_groups
from kgwatch.data.ucf import is_ucf_crime, read_ucf_crime
from kgwatch.errors import KgwatchError

MAX_LABELS = 500


@dataclass(frozen=True)
class Catalogue:
    videos: list[Video]
    """In order of name."""
    missions: tuple[str, ...]
    left_out: dict[str, int]
    """How many videos each class outside the missions has."""
    precomputed: bool
    notes: list[str] = field(default_factory=list)
    """What the user should hear, though it stops nothing. It includes `left_out`."""
    origins: dict[tuple[str, tuple[float, float]], str] = field(default_factory=dict)
    """The row that gave each video's each interval."""
    packed_frames: dict[str, int] = field(default_factory=dict)


def data_root(path: Path) -> Path:
    """The folder that a data set's video names are relative to."""
    return (path if path.is_dir() else path.parent).resolve()


def read_catalogue(
    path: Path, missions: Sequence[str] | None = None, *, for_testing: bool = False
) -> Catalogue:
    """Read a manifest or a folder, and raise one error for all that is wrong with it.

    `for_testing` keeps only the test split, which then has every video not marked otherwise.
    """
    listing = _read_layout(path)
    labels = {entry.label for entry in listing.entries}
    if len(labels) > MAX_LABELS:
        raise KgwatchError(f"{path} has {len(labels)} labels, over the limit of {MAX_LABELS}")
    classes = spell_classes(labels, missions)
    by_name: dict[str, list[Entry]] = defaultdict(list)
    for entry in sorted(listing.entries, key=lambda entry: entry.name):
        by_name[entry.name].append(replace(entry, group=fold(entry.group), site=fold(entry.site)))
    merged = [_merge(rows, listing.problems) for rows in by_name.values()]
    kept = [entry for entry in merged if label_key(entry.label) in classes]
    footage = [entry for entry in kept if entry.path.suffix.casefold() not in FEATURE_SUFFIXES]
    if 0 < len(footage) < len(kept):
        listing.problems.append(f"features are mixed with videos, such as {footage[0].name}")
    if listing.problems:
        listing.problems += filter(None, (why_unreadable(entry.path) for entry in footage))
    refuse(listing.problems, path)

    splits = _settle_splits(merged, for_testing, listing.notes)
    videos = [
        Video(
            name=entry.name,
            path=entry.path,
            label=classes[label_key(entry.label)],
            split=split,
            group=entry.group,
            site=entry.site,
            intervals=tuple(sorted({row.interval for row in by_name[entry.name] if row.interval})),
        )
        for entry in kept
        if (split := splits[entry.name]) == "test" or not for_testing
    ]
    spelling = spell_classes(labels, None)
    counts = Counter(label_key(entry.label) for entry in merged)
    left_out = {label: counts[key] for key, label in spelling.items() if key not in classes}
    if left_out:
        listed = ", ".join(f"{label} ({count})" for label, count in left_out.items())
        listing.notes.append(f"videos of classes outside the missions are left out: {listed}")
    if not videos:
        kind = "test videos" if for_testing else "videos"
        raise KgwatchError("; ".join([f"{path} has no {kind} to use", *listing.notes]))
    return Catalogue(
        videos=videos,
        missions=tuple(label for label in classes.values() if label != NORMAL),
        left_out=left_out,
        precomputed=not footage,
        notes=listing.notes,
        origins={(row.name, row.interval): row.origin for row in listing.entries if row.interval},
        packed_frames=listing.packed_frames,
    )


def _read_layout(path: Path) -> Listing:
    if not path.exists():
        raise KgwatchError(f"there is no file or folder {path}")
    root = data_root(path)
    if not path.is_dir():
        if is_ucf_crime([path]):
            raise KgwatchError(f"{path} is one of UCF-Crime's lists; give the data set's folder")
        return read_manifest(path, root)
    for child in children(root):
        if child.name.casefold() == "manifest.csv":
            return read_manifest(child, root)
    files = list(files_under(root))
    return read_ucf_crime(root, files) if is_ucf_crime(files) else read_class_folders(root)


def _merge(rows: list[Entry], problems: list[str]) -> Entry:
    """One entry for all the rows of a video, which must agree where they say anything."""
    first = rows[0]
    said = {
        "labels": {label_key(row.label): row.label for row in rows}.values(),
        "splits": {row.split for row in rows if row.split},
        "groups": {row.group for row in rows if row.group},
        "sites": {row.site for row in rows if row.site},
    }
    for what, values in said.items():
        if len(values) > 1:
            where = some(row.origin for row in rows)
            problems.append(f"{where}: {first.name} has several {what}: {some(sorted(values))}")
    for row in rows:
        if row.interval and label_key(row.label) == label_key(NORMAL):
            problems.append(f"{row.origin}: {row.name} is {NORMAL}, so it cannot have an event")
    return replace(
        first,
        split=next((row.split for row in rows if row.split), None),
        group=next(iter(said["groups"]), first.name),
        site=next(iter(said["sites"]), ""),
    )


def _settle_splits(entries: list[Entry], for_testing: bool, notes: list[str]) -> dict[str, Split]:
    """Each video's split. A group that the data puts in two stays so, for the checks to find."""
    given: dict[str, Split | None] = {}
    for entry in entries:
        if given.get(entry.group) != "train":
            given[entry.group] = entry.split or given.get(entry.group)
    if for_testing:
        return {entry.name: entry.split or given[entry.group] or "test" for entry in entries}
    normal = {entry.group for entry in entries if label_key(entry.label) == label_key(NORMAL)}
    splits, split_notes = split_groups(given, normal)
    notes += split_notes
    return {
        entry.name: entry.split
        if entry.split and entry.split != given[entry.group]
        else splits[entry.group]
        for entry in entries
    }
