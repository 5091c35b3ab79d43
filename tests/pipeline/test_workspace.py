import os
import re
import shutil
from pathlib import Path

import pytest
import yaml

from kgwatch.cli.main import main
from kgwatch.pipeline import outputs
from kgwatch.pipeline.paths import locked, read_json
from kgwatch.pipeline.workspace import configure
from tests.pipeline.feature_sets import write_features
from tests.workspaces import CHECKOUT, git


@pytest.fixture(autouse=True)
def fresh(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert main(["init", "my workspace"]) == 0


def declared():
    return yaml.safe_load(Path("dvc.yaml").read_text())


def test_init_again_keeps_what_the_user_wrote():
    Path("params.yaml").write_text("seed: 7  # lucky\n")
    Path(".gitignore").write_text("secrets")
    pipeline = declared()
    pipeline["stages"]["upload"] = {"cmd": "true"}
    Path("dvc.yaml").write_text(yaml.safe_dump(pipeline))

    assert main(["init"]) == 0
    assert Path("params.yaml").read_text().startswith("seed: 7  # lucky\n")
    assert {"secrets", "/artifacts/"} <= set(Path(".gitignore").read_text().splitlines())
    assert declared() == pipeline


def test_dvc_watches_the_installed_code_by_portable_paths():
    deps = declared()["stages"]["train"]["deps"]
    assert ".kgwatch/code/training" in deps
    assert Path(".kgwatch/code/training/loop.py").is_file()
    assert Path(".kgwatch/bin/kgwatch").is_file()


def test_dvc_watches_the_videos_that_a_manifest_names_elsewhere(synthetic):
    shutil.copytree(synthetic / "Arson", "../fires")
    shutil.copy(synthetic / "Normal/000.mp4", "here.mp4")
    Path("list.csv").write_text("path,label\n../fires/000.mp4,Arson\nhere.mp4,Normal\n")
    configure({"data": "list.csv"})
    assert declared()["stages"]["prepare"]["deps"][:3] == ["list.csv", "../fires", "here.mp4"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--data", "absent"], "there is no file or folder absent"),
        (["--data", "~videos/shop"], "there is no file or folder ~videos/shop"),
        (["--data", ".."], "holds this workspace"),
        (["--set", "sed=1"], "the nearest is 'seed'"),
        (["--set", "seed"], "takes KEY=VALUE"),
        (["--data", "{synthetic}", "--set", "simulate.shifts=[[Arson, Gun]]"], "'Gun' is not"),
    ],
)
def test_a_mistake_is_refused_before_anything_changes(capsys, synthetic, arguments, message):
    before = [Path(name).read_text() for name in ("params.yaml", "dvc.yaml")]
    assert main(["run", *(argument.format(synthetic=synthetic) for argument in arguments)]) == 1
    assert message in capsys.readouterr().err
    assert [Path(name).read_text() for name in ("params.yaml", "dvc.yaml")] == before
    assert not Path("artifacts").exists()


@pytest.mark.parametrize("command", [["run"], ["train", "--no-dvc"]])
def test_a_second_run_is_told_that_the_workspace_is_busy(capsys, command):
    with locked():
        assert main(command) == 1
    assert "is busy" in capsys.readouterr().err


def test_git_ignores_a_boxs_footage():
    for name in ("state/events/a.mp4", "reviewed/box/a.mp4"):
        Path(name).parent.mkdir(parents=True)
        Path(name).touch()
    assert ".mp4" not in git(Path.cwd(), "add", "--all", "--verbose")


def test_a_run_removes_what_a_killed_one_left():
    (left := Path("artifacts/.0123456789ab.partial")).mkdir(parents=True)
    with locked():
        assert not left.exists()


def test_refused_data_changes_no_parameter_and_the_pages_follow_the_data(capsys):
    def prepared(manifest, *arguments):
        Path("shop/manifest.csv").write_text(manifest)
        status = main(["prepare", *arguments])
        return status, re.search(r">(\w+)</b>", Path("reports/data_docs/index.html").read_text())[1]

    good = write_features(Path("shop"), videos=10).read_text()
    leaky = good.replace("Normal,test,Normal4", "Normal,test,Normal0")
    before = [Path(name).read_text() for name in ("params.yaml", "dvc.yaml")]
    assert prepared(leaky, "--data", "shop") == (1, "Failed")
    assert "reports/data_docs/index.html" in capsys.readouterr().err
    assert [Path(name).read_text() for name in ("params.yaml", "dvc.yaml")] == before

    assert prepared(good, "--data", "shop") == (0, "Passed")
    assert prepared(good + "absent.npz,Normal") == (1, "Failed")
    assert prepared(good) == (0, "Passed")


def test_any_legal_file_name_is_prepared_and_watched(capsys):
    write_features(Path("all"), videos=10).unlink()
    odd = ["entr\udce9e", "two\nlines", "${seed}", "back\\slash", " 入口 "]
    for index, name in enumerate(odd):
        Path(f"all/Normal/{index}.npz").rename(f"all/Normal/{name}.npz")
    assert main(["prepare", "--data", "all"]) == 0
    assert len(outputs.examples()[0]) == 20

    Path(f"all/Normal/{odd[0]}.npz").unlink()
    assert main(["prepare"]) == main(["prepare"]) == 0
    assert len(outputs.examples()[0]) == 19
    assert capsys.readouterr().err.count("unchanged") == 1


def test_two_manifests_of_one_folder_get_a_report_each(tmp_path):
    shutil.unpack_archive(CHECKOUT / "tests/released/0.1.0.tar.xz", tmp_path / "old", filter="data")
    os.chdir(tmp_path / "old")
    for name, label in (("day", "Fighting"), ("night", "Normal")):
        Path(f"{name}.csv").write_text(f"path,label\nyard.mp4,{label}\n")
        assert main(["evaluate", "--bundle", "bundle", "--data", f"{name}.csv"]) == 0
    reports = sorted(Path("reports/evaluations").glob("*/metrics.json"))
    assert [read_json(report)["data"] for report in reports] == ["old/day", "old/night"]
