"""Whole runs through the command line, with the real encoder, Prefect, DVC and MLflow."""

import csv
import json
import re
import subprocess
import sys
from itertools import takewhile
from pathlib import Path

from mlflow import MlflowClient

from kgwatch.files import atomic_write
from kgwatch.graph.storage import load_graph
from kgwatch.pipeline.paths import read_json
from tests.workspaces import ATTEMPTS, SCRIPTS, dvc, git, kgwatch, run


def runs_of(folder, experiment):
    client = MlflowClient(f"sqlite:///{folder}/mlruns/mlflow.db")
    return client, client.search_runs([client.get_experiment_by_name(experiment).experiment_id])


def rerun_by_dvc(output):
    return re.findall(r"Running stage '(\w+)'", output)


def test_a_default_run_detects_and_recovers_from_a_shift(finished):
    metrics = read_json(finished.folder / "reports/metrics.json")
    (shift,) = read_json(finished.folder / "reports/shifts.json")["shifts"]

    assert metrics["auc_interval"][0] <= metrics["auc"] <= metrics["auc_interval"][1]
    assert metrics["class_auc"].keys() == {"Arson", "Fighting"}
    assert metrics["mean_class_auc"] > 0.8
    assert (shift["from"], shift["to"]) == ("Fighting", "Arson")
    assert shift["adapted_auc"] >= shift["static_auc"] - 0.02
    assert f"{metrics['auc']:.3f}" in finished.output
    assert "figures come from synthetic video" in finished.output


def test_a_default_run_tries_no_connection_beyond_loopback(finished, tmp_path):
    assert not (finished.folder / ATTEMPTS).exists()

    # The guard does see attempts. This only raises the event, and opens no socket.
    (tmp_path / ATTEMPTS).parent.mkdir()
    pretend = "sys.audit('socket.getaddrinfo', 'example.invalid', 443, 0, 0, 0)"
    run(tmp_path, sys.executable, "-c", f"import sys\ntry: {pretend}\nexcept OSError: pass")
    assert "example.invalid" in (tmp_path / ATTEMPTS).read_text()


def test_mlflow_has_the_figures_and_every_step(finished):
    _, (detector,) = runs_of(finished.folder, "detectors")
    assert detector.info.run_name == "synthetic, grounded, seed 0"
    assert {"data_hash", "graph_hash", "train.batch"} <= detector.data.params.keys()
    assert all(float(detector.data.params[f"train.{key}"]) for key in ("steps", "learning_rate"))
    assert (
        detector.data.metrics["auc"] == read_json(finished.folder / "reports/metrics.json")["auc"]
    )

    client, (shift,) = runs_of(finished.folder, "shifts")
    days = [point.step for point in client.get_metric_history(shift.info.run_id, "adapted_auc")]
    assert days == list(range(1, 21))
    assert {"gain", "gain_low", "gain_high"} <= shift.data.metrics.keys()
    pictures = [Path(file.path).name for file in client.list_artifacts(shift.info.run_id, "images")]
    for name in ("AUC by day", "graph Fighting"):
        assert any(picture.startswith(f"{name}+step+0+") for picture in pictures)
    slider = Path(client.download_artifacts(shift.info.run_id, "graphs.html")).read_text()
    captions = re.findall(r"<section><p>(As deployed|Day \d+).*?<img", slider)
    assert captions == ["As deployed", *(f"Day {day}" for day in days)]
    for day in [0, *days]:
        files = client.list_artifacts(shift.info.run_id, f"steps/{day:03}")
        assert {Path(f.path).name for f in files} == {"Fighting.png", "Fighting.yaml", "words.txt"}


def test_dvc_skips_compares_and_shares_what_the_flow_made(workspace, tmp_path):
    assert rerun_by_dvc(dvc(workspace, "repro")) == []

    dvc(workspace, "remote", "add", "--default", "shelf", tmp_path / "remote")
    git(workspace, "add", "--all")
    git(workspace, "commit", "--message", "First run")
    dvc(workspace, "push")
    git(tmp_path, "clone", workspace, clone := tmp_path / "clone")
    dvc(clone, "pull")
    assert rerun_by_dvc(dvc(clone, "repro")) == []
    assert read_json(clone / "reports/metrics.json") == read_json(
        workspace / "reports/metrics.json"
    )

    changes = "-S", "simulate.shifts=[[Arson,Fighting]]", "-S", "++simulate.verdicts_per_day=3"
    experiment = dvc(workspace, "exp", "run", *changes)
    assert rerun_by_dvc(experiment) == ["simulate"]
    assert "Arson to Fighting.adapted_auc" in dvc(workspace, "metrics", "diff")
    plots = json.loads(dvc(workspace, "plots", "diff", "--json"))
    assert not plots.get("errors")
    assert {"ROC", "reports/shifts/auc.png"} <= plots["data"].keys()
    _, (shift,) = runs_of(workspace, "shifts")
    assert shift.info.run_name.split(", ").count("3 verdicts a day") == 1
    assert shift.data.tags["mlflow.source.git.commit"] == git(workspace, "rev-parse", "@").strip()

    assert kgwatch(workspace, "simulate").count("unchanged") == 3


def test_an_edited_graph_is_kept_and_a_broken_one_loses_nothing(workspace):
    made, own = workspace / "artifacts/graphs/Arson.yaml", workspace / "graphs/Arson.yaml"
    made.write_text("mission: Arson\nlevels:\n- {smoke: [fire]}\n- [fire]\n")
    assert "kept in graphs/" in kgwatch(workspace, "kg")
    assert "smoke" in own.read_text()
    good = made.read_text()
    assert len(load_graph(made).concepts) == 2

    own.write_text("mission: Arson\nlevels:\n- {smoke: [flood]}\n- [fire]\n")
    assert "flood" in kgwatch(workspace, "run", fails=True)
    assert made.read_text() == good


def test_follow_runs_again_after_each_edit_and_outlasts_a_broken_file(workspace):
    own, params = workspace / "graphs/Arson.yaml", workspace / "params.yaml"
    command = SCRIPTS / "kgwatch", "kg", "--follow", "--set", "seed=5"
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen(command, cwd=workspace, **streams) as process:

        def after(path=None, text=""):
            if path:
                with atomic_write(path) as scratch:
                    scratch.write_text(text)
            return "".join(takewhile(lambda line: "Waiting for" not in line, process.stdout))

        try:
            after()
            good = params.read_text()
            assert "seed: 5" in good
            assert "flood" in after(own, "mission: Arson\nlevels:\n- {smoke: [flood]}\n- [fire]\n")
            assert "params.yaml" in after(params, "seed: [")
            assert "flood" in after(params, good.replace("seed: 5", "seed: 6"))
            assert "Arson (file)" in after(own, "mission: Arson\nlevels:\n- [smoke]\n")
            assert "seed: 6" in params.read_text()
        finally:
            process.terminate()
    assert len(load_graph(workspace / "artifacts/graphs/Arson.yaml").concepts) == 1


def test_the_flow_runs_on_real_clips(real_data, workspace):
    with (real_data / "cctv/manifest.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if row["site"] == "street"]
    lines = ["path,label,split,group"]
    for label in ("Normal", "Fighting"):
        for split, count in (("train", 12), ("test", 5)):
            by_group = {r["group"]: r for r in rows if (r["label"], r["split"]) == (label, split)}
            for row in list(by_group.values())[:count]:
                lines.append(f"{real_data / 'cctv' / row['path']},{label},{split},{row['group']}")
    (workspace / "street.csv").write_text("\n".join(lines))

    output = kgwatch(workspace, "run", "--data", "street.csv")
    metrics = read_json(workspace / "reports/metrics.json")
    assert "synthetic" not in output
    assert metrics["counts"]["Fighting"]["videos"] == metrics["counts"]["Normal"]["videos"] == 5
    assert rerun_by_dvc(dvc(workspace, "repro")) == []

    kgwatch(workspace, "evaluate", "--bundle", "artifacts/bundle", "--data", "street.csv")
    (again,) = (workspace / "reports/evaluations").glob("*/metrics.json")
    assert read_json(again) == metrics
    assert metrics["auc"] is not None
