import csv
import json
import shutil
import subprocess

import numpy as np
import pytest

from kgwatch.data.catalogue import read_catalogue
from kgwatch.edge.media import JpegFrame, to_jpeg, write_clip
from kgwatch.edge.store.database import State, fact
from kgwatch.edge.store.events import (
    EventRecord,
    PendingEvent,
    expire_events,
    save_event,
    set_verdict,
)
from kgwatch.edge.store.reviewed import export_reviewed
from tests.programs import require_program


@pytest.fixture
def box(state):
    """Three fights from 104 s to 107 s, whose clips run from 100 s to 110 s, and their verdicts."""
    still = to_jpeg(np.zeros((16, 16, 3), np.uint8))
    for name, verdict, mission in (("a", True, None), ("b", True, "Theft"), ("c", False, None)):
        write_clip(state.media / f"{name}.mp4", [JpegFrame(t / 8, still) for t in range(80)], 8)
        (state.media / f"{name}.jpg").write_bytes(still)
        media = {"clip": f"media/{name}.mp4", "snapshot": f"media/{name}.jpg", "clip_start_s": 100}
        event = EventRecord(name, "door", "", 104, 0.5, "end", 2, 107, mission="Fighting", **media)
        with state.writing() as db:
            save_event(db, state.folder, PendingEvent(event, 0))
            set_verdict(db, name, verdict, mission)
    return state


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "reviewed"


def labels(folder):
    videos = read_catalogue(folder, for_testing=True).videos
    return {video.path.stem: (video.label, *video.intervals) for video in videos}


def edit(folder, change):
    manifest = folder / "manifest.csv"
    rows = change(list(csv.DictReader(manifest.read_text().splitlines())))
    with manifest.open("w", encoding="utf-8-sig") as file:
        writer = csv.DictWriter(file, rows[0], delimiter=";")
        writer.writeheader()
        writer.writerows(rows)


def judge(state, *verdict):
    with state.writing() as db:
        set_verdict(db, *verdict)


def test_the_manifest_has_each_verdicts_mission_and_leaves_out_the_lead_in(box, folder):
    assert export_reviewed(box, folder) == 3
    assert labels(folder) == {"a": ("Fighting", (4, 7)), "b": ("Theft", (4, 7)), "c": ("Normal",)}


def test_a_users_corrections_stay_while_changed_verdicts_arrive(box, folder, caplog):
    export_reviewed(box, folder)
    # As a spreadsheet saves it, with one label corrected, one row deleted and a column added.
    edit(folder, lambda r: [r[0] | {"label": "Fall", "note": ""}, r[1] | {"start_s": "4,0"}])
    export_reviewed(box, folder)
    assert labels(folder) == {"a": ("Fall", (4, 7)), "b": ("Theft", (4, 7))}
    judge(box, "a", False)
    judge(box, "b", False)
    export_reviewed(box, folder)
    assert labels(folder) == {"a": ("Fall", (4, 7)), "b": ("Normal",)}
    assert "a.mp4: your edit of the manifest stays" in caplog.text
    assert "note" in (folder / "manifest.csv").read_text()
    judge(box, "b", None)
    assert export_reviewed(box, folder) == 1


def test_a_manifest_of_the_first_release_gains_intervals_and_keeps_its_corrections(box, folder):
    with box.reading() as db:
        name = fact(db, "box")
    shutil.copytree(box.media, folder / name)
    rows = [f"{name}/a.mp4,Fighting,{name}/door", f"{name}/c.mp4,Fall,{name}/door"]
    (folder / "manifest.csv").write_text("\n".join(["path,label,group", *rows]))
    export_reviewed(box, folder)
    assert labels(folder) == {"a": ("Fighting", (4, 7)), "b": ("Theft", (4, 7)), "c": ("Fall",)}


@pytest.mark.parametrize("damage", [lambda clip: clip.unlink(), lambda clip: clip.write_text("?")])
def test_a_confirmed_event_without_a_clip_is_named_and_kept(box, folder, caplog, damage):
    damage(box.media / "b.mp4")
    assert export_reviewed(box, folder) == 2
    assert "event b (Theft on door" in caplog.text
    (record,) = folder.glob("*/verdicts.json")
    assert json.loads(record.read_text())["b"]["label"] == "Theft"
    assert record.with_name("b.jpg").exists()

    shutil.copy(box.media / "a.mp4", box.media / "b.mp4")
    assert export_reviewed(box, folder) == 3


def test_only_the_state_that_was_synced_lets_its_verdicts_expire(box, folder, tmp_path):
    copy = State.open(shutil.copytree(box.folder, tmp_path / "copy"))
    export_reviewed(copy, folder)
    for state, expired in ((box, 0), (copy, 6)):
        with state.writing() as db:
            assert len(expire_events(db, before_s=1, max_bytes=0)) == expired
    assert export_reviewed(copy, folder) == 3


@pytest.mark.parametrize(("place", "tracked"), [("any/where", []), (".", ["manifest.csv"])])
def test_git_takes_no_footage_and_still_takes_the_users_files(box, tmp_path, place, tracked):
    repository = tmp_path / "repository"
    git = [require_program("git"), "-C", repository]
    repository.mkdir()
    (repository / "params.yaml").touch()
    export_reviewed(box, repository / place)
    subprocess.run([*git, "init", "-q"], check=True)
    subprocess.run([*git, "add", "--all"], check=True)
    assert subprocess.check_output([*git, "ls-files"], text=True).split() == [
        *tracked,
        "params.yaml",
    ]
