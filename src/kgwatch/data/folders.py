"""Reading a folder of class folders, which may itself be divided into train, val and test."""

from pathlib import Path

from kgwatch.data.dataset import Split
from kgwatch.data.listing import (
    FEATURE_SUFFIXES,
    SPLIT_NAMES,
    Entry,
    Listing,
    children,
    files_under,
    name_of,
)
from kgwatch.data.problems import some
from kgwatch.video.container import VIDEO_SUFFIXES
from kgwatch.video.pictures import FPS_FILE, numbered_pictures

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
        videos, unused = _videos_in(folder)
        others += [name_of(path, root) for path in unused]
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


def _videos_in(folder: Path) -> tuple[list[Path], list[Path]]:
    """The video files and folders of numbered pictures below a class folder, and what is left."""
    files = [path for path in files_under(folder) if path.name != FPS_FILE]
    inner = {path.parent for path in files} - {folder, folder.parent}
    # UCSD keeps each video's masks beside it, as pictures in a folder NAME_gt.
    sequences = {
        path for path in inner if not path.name.endswith("_gt") and numbered_pictures(path)
    }
    videos = [path for path in files if path.suffix.casefold() in _SUFFIXES]
    unused = [
        p for p in files if p.suffix.casefold() not in _SUFFIXES and p.parent not in sequences
    ]
    return [*videos, *sorted(sequences)], unused
