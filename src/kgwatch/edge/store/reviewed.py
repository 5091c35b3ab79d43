"""The events that an operator judged, as clips and a manifest for the next training."""

import csv
import shutil
from pathlib import Path

from kgwatch.data.dataset import NORMAL
from kgwatch.data.tables import read_table
from kgwatch.edge.store.database import State, fact
from kgwatch.edge.store.events import latest_events
from kgwatch.errors import KgwatchError
from kgwatch.files import atomic_write

_COLUMNS = ["path", "label", "group"]


def export_reviewed(state: State, folder: Path) -> int:
    """Bring `folder`/manifest.csv up to date, and return the number of this box's clips in it.

    Rows of other boxes stay, and so do those of events that this box has since forgotten.
    """
    manifest = folder / "manifest.csv"
    rows = _existing_rows(manifest)
    with state.reading() as db:
        box, events = fact(db, "box"), latest_events(db, -1)
    before = dict(rows)
    for event, verdict in reversed(events):
        path = f"{box}/{event.id}.mp4"
        if verdict is None:
            rows.pop(path, None)
        elif event.clip and (state.folder / event.clip).is_file():
            with atomic_write(folder / path) as scratch:
                shutil.copyfile(state.folder / event.clip, scratch)
            rows[path] = [path, event.mission if verdict else NORMAL, f"{box}/{event.camera}"]
    if rows != before:
        with atomic_write(manifest) as scratch, scratch.open("w", encoding="utf-8") as file:
            csv.writer(file, lineterminator="\n").writerows([_COLUMNS, *rows.values()])
    return sum(path.startswith(f"{box}/") for path in rows)


def _existing_rows(manifest: Path) -> dict[str, list[str]]:
    if not manifest.exists():
        return {}
    columns, rows = read_table(manifest, required=_COLUMNS[:2])
    if list(columns) != _COLUMNS:
        raise KgwatchError(f"{manifest} is not a manifest of reviewed events: name another folder")
    return {cells[0]: list(cells) for _, cells in rows}
