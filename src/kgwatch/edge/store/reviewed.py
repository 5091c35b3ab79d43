"""The events that an operator judged, as clips and a manifest for the next training."""

import csv
import json
import logging
import re
import shutil
from collections import defaultdict
from pathlib import Path

import av

from kgwatch.data.dataset import NORMAL
from kgwatch.data.tables import read_table
from kgwatch.edge.store.database import State, fact
from kgwatch.edge.store.events import StoredEvent, mark_synced, reviewed_events
from kgwatch.errors import KgwatchError
from kgwatch.files import atomic_write, write_json

log = logging.getLogger(__name__)

type Row = dict[str, str]

_COLUMNS = ["path", "label", "group", "start_s", "end_s"]
_SHORTEST_INCIDENT_S = 1.0
_BOX = re.compile("[0-9a-f]{12}")


def export_reviewed(state: State, folder: Path) -> int:
    """Bring `folder`/manifest.csv up to date, and return the number of this box's clips in it.

    BOX/verdicts.json remembers each row as it was exported. A row that differs from that, or is
    gone, is the user's own work and stays as it is. So do the rows of other boxes, and of events
    that this box has since forgotten.
    """
    with state.reading() as db:
        box, counter, events = fact(db, "box"), fact(db, "event_counter"), reviewed_events(db)
    if not events and not folder.exists():
        return 0
    manifest, record = folder / "manifest.csv", folder / box / "verdicts.json"
    columns, rows = _read_manifest(manifest)
    before, exported = dict(rows), _read_record(record)
    if not manifest.exists():  # Nobody's corrections are left, so every row is written anew.
        rows = {row["path"]: [row] for row in exported.values() if row["path"]}
    _keep_out_of_git(folder, box)
    for stored in events:
        event = stored.event
        if event.type == "end":
            row = None if stored.verdict is None else _export(stored, state.folder, folder, box)
            _merge(rows, f"{box}/{event.id}.mp4", exported.pop(event.id, None), row)
            exported |= {event.id: row} if row else {}
    if rows != before:
        with atomic_write(manifest) as scratch, scratch.open("w", encoding="utf-8") as file:
            writer = csv.DictWriter(file, columns, lineterminator="\n")
            writer.writeheader()
            writer.writerows(row for same_clip in rows.values() for row in same_clip)
    write_json(record, exported)
    write_json(folder / box / "receipt.json", {"box": box, "counter": counter})
    try:
        with state.writing() as db:
            mark_synced(db, counter)
    except KgwatchError as error:
        log.warning("the verdicts are exported, and the box goes on keeping them: %s", error)
    return sum(path.startswith(f"{box}/") for path in rows)


def _keep_out_of_git(folder: Path, box: str) -> None:
    """In a folder that also holds the user's own files, only the boxes' folders are ignored."""
    (folder / box).mkdir(parents=True, exist_ok=True)
    entries = [entry for entry in folder.iterdir() if entry.name != "manifest.csv"]
    boxes = [entry for entry in entries if entry.is_dir() and _BOX.fullmatch(entry.name)]
    for ignored in [*boxes, folder] if boxes == entries else boxes:
        (ignored / ".gitignore").write_text("*\n")


def _export(stored: StoredEvent, state_folder: Path, folder: Path, box: str) -> Row:
    """Copy an event's clip and return its row, which has no path if there is no clip."""
    event, path = stored.event, f"{box}/{stored.event.id}.mp4"
    row = dict.fromkeys(_COLUMNS, "")
    row |= {"label": stored.mission if stored.verdict else NORMAL, "group": f"{box}/{event.camera}"}
    if not (folder / path).exists() or not _duration_s(folder / path):
        _copy(state_folder, event.clip, folder / path)
    if not (duration_s := _duration_s(folder / path)):
        _copy(state_folder, event.snapshot, folder / box / f"{event.id}.jpg")
        log.warning(
            "event %s (%s on %s at %s) has no clip that can be read, so the manifest leaves it "
            "out. Its verdict, and its snapshot if it has one, are in %s",
            *(event.id, row["label"], event.camera, event.time, folder / box),
        )
        return row
    if stored.verdict:
        start_s = max(0.0, min(event.start_s - event.clip_start_s, duration_s - 0.1))
        end_s = max(event.end_s - event.clip_start_s, start_s + _SHORTEST_INCIDENT_S)
        row |= {"start_s": f"{start_s:.2f}", "end_s": f"{min(end_s, duration_s - 0.01):.2f}"}
    return row | {"path": path}


def _copy(state_folder: Path, name: str | None, target: Path) -> None:
    if name and (state_folder / name).is_file():
        with atomic_write(target) as scratch:
            shutil.copyfile(state_folder / name, scratch)


def _duration_s(clip: Path) -> float:
    """0 for a clip that is missing or cannot be opened."""
    try:
        with av.open(str(clip)) as container:
            return (container.duration or 0) / av.time_base
    except av.FFmpegError:
        return 0.0


def _merge(rows: dict[str, list[Row]], path: str, last: Row | None, new: Row | None) -> None:
    """Carry a change of verdict into the manifest, unless the user has changed that row."""
    if new == last:
        return
    present = rows.get(path, [])
    new = new if new and new["path"] else None
    if last is None and present:
        # An earlier release wrote this row. It kept no record, and wrote no intervals.
        last = (new or present[0]) | {"start_s": "", "end_s": ""}
    expected = [last] if last and last["path"] else []
    if list(map(_meaning, present)) != list(map(_meaning, expected)):
        log.warning("%s: your edit of the manifest stays, although the box says otherwise", path)
    elif new is None:
        rows.pop(path, None)
    else:
        kept = present[0] if present else new
        rows[path] = [kept | {key: new[key] for key in ("label", "start_s", "end_s")}]


def _meaning(row: Row) -> list[str]:
    """What a row says of its clip, however a spreadsheet has written its numbers."""
    times = (row.get(key, "").replace(",", ".") for key in ("start_s", "end_s"))
    return [
        row["label"],
        *(text.rstrip("0").rstrip(".") if "." in text else text for text in times),
    ]


def _read_manifest(manifest: Path) -> tuple[list[str], dict[str, list[Row]]]:
    """Its columns, the user's own included, and the rows of each clip."""
    if not manifest.exists():
        return _COLUMNS, {}
    columns, lines = read_table(manifest, required=_COLUMNS[:2])
    if "group" not in columns:
        raise KgwatchError(f"{manifest} is not a manifest of reviewed events: name another folder")
    rows = defaultdict(list)
    for number, cells in lines:
        row = dict(zip(columns, cells, strict=False))
        if [cell for cell in row.values() if cell] != [cell for cell in cells if cell]:
            raise KgwatchError(f"{manifest} line {number}: a cell has no column of its own")
        rows[row.get("path", "")].append({"label": ""} | row)
    return list(dict.fromkeys([*columns, *_COLUMNS])), dict(rows)


def _read_record(record: Path) -> dict[str, Row]:
    try:
        return json.loads(record.read_bytes()) if record.exists() else {}
    except ValueError:
        raise KgwatchError(f"{record} is damaged: delete it and sync again") from None
