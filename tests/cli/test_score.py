import csv
import io
import os
import shutil
import subprocess
import sys

import av
import numpy as np
import pytest

from kgwatch.cli.main import main
from kgwatch.inference.bundle import Bundle
from tests.workspaces import SCRIPTS


def score(capsys, bundle_folder, *videos):
    status = main(["score", "--bundle", str(bundle_folder), "--", *map(str, videos)])
    output = capsys.readouterr()
    return status, list(csv.DictReader(io.StringIO(output.out))), output.err


def test_a_row_for_each_sample_with_a_column_for_each_mission(capsys, bundle_folder, synthetic):
    fire, calm = synthetic / "Arson/001.mp4", synthetic / "Normal/001.mp4"
    status, rows, _ = score(capsys, bundle_folder, fire, calm)
    threshold = Bundle.open(bundle_folder).threshold

    assert status == 0
    assert list(rows[0]) == ["video", "time_s", "score", "mission", "alert", "Arson", "Fighting"]
    assert all(row["alert"] == "1" for row in rows if float(row["score"]) > threshold)
    on_fire, on_calm = ([row for row in rows if row["video"] == str(v)] for v in (fire, calm))
    assert np.diff([float(row["time_s"]) for row in on_fire]) == pytest.approx(0.5, abs=0.1)
    assert (on_fire[-1]["mission"], on_fire[-1]["alert"]) == ("Arson", "1")
    assert float(on_calm[-1]["score"]) < float(on_fire[-1]["score"])


def test_a_folder_stands_for_its_videos(capsys, bundle_folder, synthetic, tmp_path):
    (tmp_path / "notes.txt").write_text("not a video")
    assert "holds no video" in score(capsys, bundle_folder, tmp_path)[2]
    video = shutil.copy(synthetic / "Normal/000.mp4", tmp_path / "GATE.MP4")
    assert {row["video"] for row in score(capsys, bundle_folder, tmp_path)[1]} == {str(video)}


def test_names_stay_text_in_a_spreadsheet(capsys, bundle_folder, synthetic, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shown = {"=1+1.mp4": "'=1+1.mp4", "a;@b.mp4": "a;'@b.mp4", 'é, "x-y".mp4': 'é, "x-y".mp4'}
    for name in shown:
        shutil.copy(synthetic / "Normal/000.mp4", name)
    _, rows, _ = score(capsys, bundle_folder, *shown)
    assert {row["video"] for row in rows} == set(shown.values())


def test_bad_videos_are_named_and_the_rest_are_scored(capsys, bundle_folder, synthetic, tmp_path):
    (tmp_path / "1-unfinished.mp4").write_text("not a video")
    (tmp_path / "3.rec").touch()
    shutil.copy(synthetic / "Normal/000.mp4", tmp_path / os.fsdecode(b"2-entr\xe9e.mp4"))
    status, rows, message = score(capsys, bundle_folder, tmp_path / "absent.mp4", tmp_path)
    assert (status, {row["video"] for row in rows}) == (1, {f"{tmp_path}/2-entr\\xe9e.mp4"})
    assert all(name in message for name in ("1-unfinished.mp4", "absent.mp4", "3.rec"))


def test_numbered_pictures_are_one_video_at_a_stated_rate(
    capsys, bundle_folder, synthetic, tmp_path
):
    (clip := tmp_path / "clip").mkdir()
    with av.open(synthetic / "Normal/000.mp4") as video:
        for number, frame in zip(range(10), video.decode(video=0), strict=False):
            frame.to_image().save(clip / f"{number}.jpg")
    _, rows, message = score(capsys, bundle_folder, tmp_path)
    assert [row["video"] for row in rows] == [str(clip)]
    assert "a guess of 25" in message
    assert main(["score", str(clip), "--bundle", str(bundle_folder), "--fps", "1"]) == 0
    output = capsys.readouterr()
    assert output.out.splitlines()[-1].split(",")[1] == "9.0"
    assert "under 2 frames a second" in output.err


def test_scoring_imports_nothing_of_the_train_extra(bundle_folder, synthetic):
    command = [sys.executable, "-X", "importtime", SCRIPTS / "kgwatch", "score"]
    done = subprocess.run(
        [*command, synthetic / "Normal/000.mp4", "--bundle", bundle_folder],
        capture_output=True,
        text=True,
        check=True,
    )
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "openvino" in imported
    assert imported.isdisjoint({"torch", "pandas", "scipy", "mlflow", "dvc", "bs4", "ruamel"})
