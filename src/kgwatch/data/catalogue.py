"""From the user's sources to one list of labelled videos, each in a split."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from kgwatch.data.dataset import NORMAL, Split, Video
from kgwatch.data.labels import is_normal, label_key, spell_classes
from kgwatch.data.listing import FEATURE_SUFFIXES, Entry, fold
from kgwatch.data.problems import refuse, some, why_unreadable
from kgwatch.data.sources import data_name, read_sources
from kgwatch.data.splits import split_groups
from kgwatch.errors import KgwatchError
from kgwatch.progress import progress

MAX_LABELS = 500


@dataclass(frozen=True)
class Catalogue:
    name: str
    videos: list[Video]
    """In order of name."""
    missions: tuple[str, ...]
    left_out: dict[str, int]
    """How many videos each class outside the missions has."""
    precomputed: bool
    notes: list[str]
    """What the user should hear, though it stops nothing. It includes `left_out`."""
    stated: dict[str, Entry]
    """What the sources say of each video, with no split or group where they give none."""
    origins: dict[tuple[str, tuple[float, float]], str]
    """The row that gave each video's each interval."""
    packed_frames: dict[str, int]

    def regrouped(self, groups: Mapping[str, str]) -> list[Video]:
        """The videos as they would be if the sources had given these videos these groups."""
        entries = [replace(e, group=groups.get(e.name, e.group)) for e in self.stated.values()]
        splits = _settle_splits(entries, for_testing=False, notes=[])
        return [
            replace(video, split=splits[video.name], group=groups.get(video.name, video.group))
            for video in self.videos
        ]


def read_catalogue(
    data: Path | Sequence[Path], missions: Sequence[str] | None = None, *, for_testing: bool = False
) -> Catalogue:
    """Read one source or several, and raise one error for all that is wrong with them.

    `for_testing` keeps only the test split, which then has every video not marked otherwise.
    """
    sources = [data] if isinstance(data, Path) else data
    listing, subject = read_sources(sources, for_testing), some(map(str, sources))
    labels = {entry.label for entry in listing.entries}
    if len(labels) > MAX_LABELS:
        raise KgwatchError(f"{subject} has {len(labels)} labels, over the limit of {MAX_LABELS}")
    classes = spell_classes(labels, missions)
    by_name: dict[str, list[Entry]] = defaultdict(list)
    for entry in sorted(listing.entries, key=lambda entry: entry.name):
        by_name[entry.name].append(replace(entry, group=fold(entry.group), site=fold(entry.site)))
    by_name = {name: _events_of_interest(rows, classes) for name, rows in by_name.items()}
    merged = [_merge(rows, listing.problems) for rows in by_name.values()]
    kept = [entry for entry in merged if label_key(entry.label) in classes]
    footage = [entry for entry in kept if entry.path.suffix.casefold() not in FEATURE_SUFFIXES]
    if 0 < len(footage) < len(kept):
        listing.problems.append(f"features are mixed with videos, such as {footage[0].name}")
    if listing.problems:
        opened = progress(footage, "videos checked")
        listing.problems += filter(None, (why_unreadable(entry.path) for entry in opened))
    refuse(listing.problems, subject)

    splits = _settle_splits(merged, for_testing, listing.notes)
    videos = [
        Video(
            name=entry.name,
            path=entry.path,
            label=classes[label_key(entry.label)],
            split=split,
            group=_group(entry),
            site=entry.site,
            intervals=tuple(sorted({row.interval for row in by_name[entry.name] if row.interval})),
        )
        for entry in kept
        if (split := splits[entry.name]) == "test" or not for_testing
    ]
    spelling = spell_classes(labels, None)
    counts = Counter(label_key(entry.label) for entry in merged)
    left_out = {
        label: counts[key] for key, label in spelling.items() if key not in classes and counts[key]
    }
    if left_out:
        listed = ", ".join(f"{label} ({count})" for label, count in left_out.items())
        listing.notes.append(f"videos of classes outside the missions are left out: {listed}")
    if not videos:
        kind = "test videos" if for_testing else "videos"
        raise KgwatchError("; ".join([f"{subject} has no {kind} to use", *listing.notes]))
    return Catalogue(
        name=data_name(sources),
        videos=videos,
        missions=tuple(label for label in classes.values() if label != NORMAL),
        left_out=left_out,
        precomputed=not footage,
        notes=listing.notes,
        stated={entry.name: entry for entry in merged},
        origins={(row.name, row.interval): row.origin for row in listing.entries if row.interval},
        packed_frames=listing.packed_frames,
    )


def _events_of_interest(rows: list[Entry], classes: Mapping[str, str]) -> list[Entry]:
    """Less the events of other classes, such as tracks of people beside the incident."""
    wanted = [row for row in rows if not row.interval or label_key(row.label) in classes]
    if any(row.interval for row in wanted):
        return wanted
    return rows if wanted else rows[:1]


def _merge(rows: list[Entry], problems: list[str]) -> Entry:
    """One entry for all the rows of a video, which must agree where they say anything."""
    first = rows[0]
    said = {
        "labels": {label_key(row.label): row.label for row in rows}.values(),
        "splits": {row.split for row in rows if row.split},
        "groups": {row.group for row in rows if row.group},
        "sites": {row.site for row in rows if row.site},
        "files": {row.rank: str(row.path) for row in rows}.values(),
    }
    for what, values in said.items():
        if len(set(values)) > 1:
            where = some(dict.fromkeys(row.origin for row in rows))
            problems.append(f"{where}: {first.name} has several {what}: {some(sorted(values))}")
    for row in rows:
        if row.interval and is_normal(row.label):
            problems.append(f"{row.origin}: {row.name} is {NORMAL}, so it cannot have an event")
    return replace(
        first,
        split=next((row.split for row in rows if row.split), None),
        group=next(iter(said["groups"]), ""),
        site=next(iter(said["sites"]), ""),
    )


def _group(entry: Entry) -> str:
    return entry.group or entry.name


def _settle_splits(entries: list[Entry], for_testing: bool, notes: list[str]) -> dict[str, Split]:
    """Each video's split, folder by folder, so that a later source moves no earlier video.

    A group that the data puts in two splits stays so, for the checks to find.
    """
    normal = {_group(entry) for entry in entries if is_normal(entry.label)}
    settled: dict[str, Split] = {}
    for rank in sorted({entry.rank for entry in entries}):
        given: dict[str, Split | None] = {}
        for entry in entries:
            group = _group(entry)
            if entry.rank == rank and group not in settled and given.get(group) != "train":
                given[group] = entry.split or given.get(group)
        if for_testing:
            settled |= {group: split or "test" for group, split in given.items()}
        elif any(settled.get(group) == "val" for group in normal):
            drawn, _ = split_groups(given, ())
            settled |= {group: split or drawn[group] for group, split in given.items()}
        else:
            drawn, lent = split_groups(given, normal & given.keys())
            settled |= drawn
            notes += lent
    splits = {}
    for entry in entries:
        split = settled[_group(entry)]
        validates = (entry.split, split) == ("train", "val") and not for_testing
        splits[entry.name] = split if validates else entry.split or split
    return splits
