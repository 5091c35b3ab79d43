"""Reading a manifest: one row per video, or per event in a video."""

import difflib
import re
from collections import defaultdict
from pathlib import Path, PureWindowsPath

from kgwatch.data.listing import Entry, FileFinder, Listing, name_of, split_named
from kgwatch.data.problems import refuse, some
from kgwatch.data.tables import read_table
from kgwatch.progress import progress

COLUMNS = ("path", "label", "split", "group", "site", "start_s", "end_s")
_NO_TIME = {"", "-", "\u2013", "\u2014", "-1", "na", "n/a", "#n/a", "nan", "none", "null"}
_CLOCK_TIME = re.compile(r"(?:(\d{1,4}):)?(\d{1,6}):([0-5]\d(?:[.,]\d+)?)")
_NUMBER = re.compile(r"\+?((?:\d{1,9}(?:[.,]\d*)?|[.,]\d+)(?:e[+-]?\d{1,2})?)\s*s?")
_GROUPED = re.compile(r"[1-9]\d{0,2}([,.\s'])\d{3}(?:\1\d{3})*(?!\1)[.,]\d+|[1-9]\d{0,2}(\s)\d{3}")
_MAYBE_THOUSANDS = re.compile(r"[1-9]\d{0,2}([.,])\d{3}")


class _AbsentFolder(ValueError):
    """One wrong folder may be in every row, so it is reported once."""


def read_manifest(manifest: Path, root: Path) -> Listing:
    columns, rows = read_table(manifest, required=COLUMNS[:2])
    refuse(_header_problems(columns), manifest)
    listing = Listing()
    if unused := [column for column in columns if column and column not in COLUMNS]:
        listing.notes.append(f"{manifest.name}: these columns are not used: {some(unused)}")
    records = [dict(zip(columns, cells, strict=False)) for _, cells in rows]
    decimal_mark = _decimal_mark([row.get(key, "") for row in records for key in COLUMNS[-2:]])
    finder, lines_by_absent_folder = FileFinder(root), defaultdict(list)
    for (line, cells), record in zip(progress(rows, "rows read"), records, strict=True):
        origin = f"{manifest.name} line {line}"
        if cells[0].startswith("#") and not any(cells[1:]):
            continue
        try:
            if any(cells[len(columns) :]):
                raise ValueError("more cells than the header has; quote a cell that holds a comma")
            row = dict.fromkeys(COLUMNS, "") | record
            path = _find(row["path"], finder)
            if not row["label"]:
                raise ValueError(f"{row['path']} has no label")
            if not row["label"].replace("\xa0", " ").isprintable():
                raise ValueError(f"the label {row['label'][:80]!r} has an invisible character")
            split = split_named(row["split"])
            interval = _interval(row["start_s"], row["end_s"], decimal_mark)
        except _AbsentFolder as error:
            lines_by_absent_folder[str(error)].append(str(line))
            continue
        except ValueError as error:
            listing.problems.append(f"{origin}: {error}")
            continue
        name = name_of(path, root)
        listing.entries.append(
            Entry(origin, name, path, row["label"], split, row["group"], row["site"], interval)
        )
    for folder, lines in lines_by_absent_folder.items():
        where = f"{manifest.name} line{'s' * (len(lines) > 1)} {some(lines)}"
        listing.problems.append(f"{where}: there is no folder {folder[:300]!r}")
    return listing


def _header_problems(columns: list[str]) -> list[str]:
    problems = [f"the column {name} appears twice" for name in COLUMNS if columns.count(name) > 1]
    absent = [name for name in COLUMNS if name not in columns]
    for column in columns:
        # Passing over a misspelt `group` would let one camera into two splits.
        if column not in COLUMNS and (meant := difflib.get_close_matches(column, absent, 1, 0.8)):
            problems.append(f"there is no column {column!r}; did you mean {meant[0]}?")
    return problems


def _find(written: str, finder: FileFinder) -> Path:
    if not written:
        raise ValueError("the path is empty")
    if path := finder.find(written):
        return path
    if PureWindowsPath(written).drive:
        raise ValueError(f"{written} is on a Windows drive; give it relative to the manifest")
    if folder := finder.absent_folder(written):
        raise _AbsentFolder(folder)
    raise ValueError(f"there is no file {written[:300]!r}")


def _decimal_mark(times: list[str]) -> str:
    """The mark that the unambiguous times use, or nothing if they use both."""
    plain = [text for text in times if not _MAYBE_THOUSANDS.fullmatch(text)]
    marks = [mark for mark in ".," if any(mark in text for text in plain)]
    return "" if len(marks) == 2 else marks[0] if marks else "."


def _interval(start: str, end: str, decimal_mark: str) -> tuple[float, float] | None:
    absent = [text.casefold() in _NO_TIME for text in (start, end)]
    if all(absent):
        return None
    if any(absent):
        raise ValueError("an event needs both start_s and end_s")
    start_s, end_s = _seconds(start, decimal_mark), _seconds(end, decimal_mark)
    if end_s <= start_s:
        raise ValueError(f"the event ends at {end}, which is not after its start at {start}")
    return start_s, end_s


def _seconds(text: str, decimal_mark: str) -> float:
    if clock := _CLOCK_TIME.fullmatch(text):
        hours, minutes, seconds = (float(part.replace(",", ".")) for part in clock.groups("0"))
        return round(hours * 3600 + minutes * 60 + seconds, 6)
    if (grouped := _MAYBE_THOUSANDS.fullmatch(text)) and grouped[1] != decimal_mark:
        whole, part = text.split(grouped[1])
        raise ValueError(f"the time {text} is ambiguous; write {whole}{part} or {whole}.{part}0")
    if grouped := _GROUPED.fullmatch(text):
        text = text.replace(grouped[1] or grouped[2], "")
    if number := _NUMBER.fullmatch(text.casefold()):
        return float(number[1].replace(",", "."))
    raise ValueError(f"{text[:40]!r} is not a time; write seconds (75.5) or minutes (1:15.5)")
