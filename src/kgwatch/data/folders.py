"""Reading a folder of class folders, which may itself be divided into train, val and test."""

from pathlib import Path

from kgwatch.data.dataset import Split
from kgwatch.data.listing import (
    FEATURE_SUFFIXES,
    SPLIT_NAMES,
    VIDEO_SUFFIXES,
    Entry,
    Listing,
    children,
    files_under,
    name_of,
)
from kgwatch.data.problems import some

_SUFFIXES = VIDEO_SUFFIXES | FEATURE_SUFFIXES


def read_class_folders(root: Path) -> Listing:
    listing = Listing()
    classes: list[tuple[Path, Split | None]] = []
    for path in children(root):
        split = SPLIT_NAMES.get(path.name.casefold()) if path.is_dir() else None
        classes += [(inner, split) for inner in (children(path) if split else [path])]
    others = []
    for folder, split in classes:
        origin = name_of(folder, root)
        files = list(files_under(folder))
        videos = [path for path in files if path.suffix.casefold() in _SUFFIXES]
        others += [name_of(path, root) for path in files if path.suffix.casefold() not in _SUFFIXES]
        if not folder.is_dir():
            listing.problems += [f"{origin} is in no class folder, so it has no label"] * len(
                videos
            )
        elif not videos:
            listing.notes.append(f"the folder {origin} holds no video")
        else:
            label = name_of(folder, folder.parent)
            listing.entries += [Entry(origin, name_of(v, root), v, label, split) for v in videos]
    if others:
        listing.notes.append(f"files that are not named as videos are left out: {some(others)}")
    return listing
