"""Reading the sources that `data` names, each in its own layout, into one listing."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from kgwatch.data.cvat import read_cvat
from kgwatch.data.folders import read_class_folders
from kgwatch.data.label_studio import read_label_studio
from kgwatch.data.listing import Listing, children, files_under, name_of
from kgwatch.data.manifest import read_manifest
from kgwatch.data.ucf import is_ucf_crime, read_ucf_crime
from kgwatch.errors import KgwatchError

_MANIFEST = "manifest.csv"
_EXPORT_READERS = {".xml": read_cvat, ".zip": read_cvat, ".json": read_label_studio}


def data_root(source: Path) -> Path:
    """The folder that a source's video names are relative to."""
    return (source if source.is_dir() else source.parent).resolve()


def data_name(sources: Sequence[Path]) -> str:
    """Such as `cctv`, `cctv/street` for the manifest street.csv, or `cctv + reviewed`."""
    names = []
    for source in sources:
        root = data_root(source)
        is_whole = source.is_dir() or source.name.casefold() == _MANIFEST
        names.append(name_of(root if is_whole else root / source.stem, root.parent))
    return " + ".join(names if len(names) <= 3 else [*names[:2], f"{len(names) - 2} more"])


def read_sources(sources: Sequence[Path], for_testing: bool) -> Listing:
    """Videos of the first folder keep their names, so that adding a source moves none of them.

    Those of each other folder get its name in front. A box's reviewed clips come last. They were
    chosen by a detector, so beside other data they serve for training and not for measuring.
    """
    sources = sorted(dict.fromkeys(sources), key=_is_reviewed)
    roots = list(dict.fromkeys(map(data_root, sources)))
    prefixes = _prefixes(roots)
    whole = Listing()
    for source in sources:
        listing, root = _read_layout(source), data_root(source)
        prefix = prefixes[root]
        trains = _is_reviewed(source) and not _is_reviewed(sources[0]) and not for_testing
        if not listing.entries and not listing.problems and len(sources) > 1:
            listing.notes.append(f"{source} has no videos")
        whole.entries += [
            replace(
                entry,
                origin=prefix + entry.origin,
                name=prefix + entry.name,
                split=entry.split or ("train" if trains else None),
                rank=roots.index(root),
            )
            for entry in listing.entries
        ]
        whole.problems += [prefix + problem for problem in listing.problems]
        whole.notes += listing.notes
        whole.packed_frames |= {prefix + name: n for name, n in listing.packed_frames.items()}
    return whole


def _prefixes(roots: Sequence[Path]) -> dict[Path, str]:
    prefixes = {roots[0]: ""}
    for root in roots[1:]:
        longer = (f"{name_of(root, parent)}/" for parent in root.parents)
        prefixes[root] = next((name for name in longer if name not in prefixes.values()), "/")
    return prefixes


def _is_reviewed(source: Path) -> bool:
    """Whether `kgwatch sync` wrote it."""
    root = data_root(source)
    return (root / _MANIFEST).is_file() and (
        root.name == "reviewed" or any(root.glob("*/verdicts.json"))
    )


def _read_layout(source: Path) -> Listing:
    if not source.exists():
        raise KgwatchError(f"there is no file or folder {source}")
    root = data_root(source)
    if not source.is_dir():
        if is_ucf_crime([source]):
            raise KgwatchError(f"{source} is one of UCF-Crime's lists; give the data set's folder")
        return _EXPORT_READERS.get(source.suffix.casefold(), read_manifest)(source, root)
    for child in children(root):
        if child.name.casefold() == _MANIFEST:
            return read_manifest(child, root)
    files = list(files_under(root))
    return read_ucf_crime(root, files) if is_ucf_crime(files) else read_class_folders(root)
