import contextlib
import os
import shutil
import socket
import sys
from pathlib import Path

import pytest

from kgwatch.cli.main import main
from kgwatch.errors import KgwatchError
from kgwatch.pipeline.tracking.runs import log_once, open_run
from kgwatch.pipeline.tracking.store import check_store, connected


@pytest.fixture
def store(once, tmp_path, monkeypatch):
    """The current folder has an empty store. Making one takes seconds, so it is a copy."""

    def fill(folder):
        folder.mkdir()
        with contextlib.chdir(folder), connected() as client:
            client.search_experiments()

    monkeypatch.chdir(shutil.copytree(once("empty-store", fill), tmp_path / "workspace"))


@pytest.mark.parametrize("uri", ["file:./mlruns", "./mlruns"])
def test_a_file_store_is_refused(monkeypatch, uri):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", uri)
    with pytest.raises(KgwatchError, match="names a folder"):
        check_store()


def test_a_server_that_is_down_is_named_without_its_password(monkeypatch):
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        place = f"127.0.0.1:{reserved.getsockname()[1]}"
        monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://me:hunter2@{place}")
        with pytest.raises(KgwatchError, match=f"does not answer at http://{place} ") as raised:
            check_store()
    assert "hunter2" not in str(raised.value)


def test_a_run_is_found_again_by_its_key_and_a_failure_is_marked(store):
    with open_run("boxes", "a box", {"seed": 1}, key="abc") as first:
        first.log_figures({"auc (Gun/Knife)": 0.5, "undefined": None})
    with pytest.raises(ZeroDivisionError), open_run("boxes", "a box", {}, key="abc") as second:
        raise ZeroDivisionError

    record = first.client.get_run(second.id)
    assert second.id == first.id
    assert record.info.status == "FAILED"
    assert record.data.metrics == {"auc _Gun_Knife_": 0.5}


def test_artifacts_that_need_a_missing_package_are_refused_at_once(store, monkeypatch):
    with connected() as client:
        client.create_experiment("detectors", "s3://bucket/runs")
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{Path.cwd()}/mlruns/mlflow.db")
    for package in ("boto3", "botocore"):
        monkeypatch.setitem(sys.modules, package, None)
    with pytest.raises(KgwatchError, match=r"s3://bucket/runs, MLflow needs the .* module boto"):
        check_store()


def test_names_differ_and_begin_with_what_differs(store):
    def named(name, **params):
        with open_run("detectors", name, params) as run:
            return run.client.get_run(run.id).info.run_name

    assert named("shop, grounded, seed 0", videos=9) == "shop, grounded, seed 0"
    assert named("shop, grounded, seed 1", videos=9) == "seed 1, shop, grounded"
    assert named("shop, grounded, seed 1", videos=12) == "videos=12, shop, grounded, seed 1"
    assert named("shop, grounded, seed 1", videos=12) == "run 3, shop, grounded, seed 1"


def test_a_result_is_logged_once_and_completed_if_it_was_cut_short(store):
    filled = []
    with pytest.raises(ZeroDivisionError):
        log_once("detectors", "shop", {"seed": 0}, "abc", lambda run: 1 / 0)
    links = [log_once("detectors", "shop", {"seed": s}, "abc", filled.append) for s in (0, 0, 1)]
    assert len(filled) == 2 and links[0] == links[1] != links[2]
    assert len(filled[0].client.search_runs(["1"])) == 2


def test_a_renamed_workspace_finds_its_files_and_writes_nothing_to_its_old_place(store, tmp_path):
    with open_run("registry", "before", {}) as before:
        before.client.log_text(before.id, "kept", "a.txt")
    os.chdir(Path.cwd().rename(tmp_path / "renamed"))
    with open_run("registry", "after", {}) as after:
        after.client.log_text(after.id, "new", "a.txt")
        assert Path(after.client.download_artifacts(before.id, "a.txt", ".")).read_text() == "kept"
    assert not (tmp_path / "workspace").exists()


def test_the_ui_refuses_a_port_that_is_taken(store, capsys):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert main(["ui", "--port", str(taken.getsockname()[1])]) == 1
    printed = capsys.readouterr()
    assert "already in use" in printed.err and not printed.out
