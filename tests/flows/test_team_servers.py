"""`kgwatch run` against a team's own MLflow and Prefect servers, each stopped in mid-run."""

import contextlib
import itertools
import signal
import subprocess

import httpx
import pytest
from mlflow import MlflowClient

from kgwatch.pipeline.tether import tethered_server
from rig.servers import free_port, wait_for
from tests.pipeline.feature_sets import write_features
from tests.workspaces import SCRIPTS, edit_params, guarded_environment, kgwatch

IMPATIENT = {"MLFLOW_HTTP_REQUEST_MAX_RETRIES": "1", "PREFECT_CLIENT_MAX_RETRIES": "0"}


class Server(contextlib.ExitStack):
    """`close` stops it, and `start` brings it back on the same port with the same store."""

    def __init__(self, command, variables, health):
        super().__init__()
        port = free_port()
        self.url = f"http://127.0.0.1:{port}"
        command = [*command, "--host", "127.0.0.1", "--port", str(port)]
        self._arguments = command[0], command, variables, self.url + health

    def start(self):
        self.enter_context(tethered_server(*self._arguments))


@pytest.fixture
def servers(tmp_path, monkeypatch):
    stores = ["--backend-store-uri", f"sqlite:///{tmp_path}/mlflow.db", "--workers", "1"]
    stores += ["--artifacts-destination", str(tmp_path / "artifacts")]
    lean = {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false", "MLFLOW_ENABLE_AI_GATEWAY": "false"}
    with (
        Server(["mlflow", "server", *stores], lean, "/health") as mlflow,
        Server(["prefect", "server", "start", "--no-ui"], {}, "/api/health") as prefect,
    ):
        monkeypatch.setenv("PREFECT_API_URL", f"{prefect.url}/api")
        monkeypatch.setenv("PREFECT_HOME", str(tmp_path / "prefect"))  # with no other test's runs
        mlflow.start()
        prefect.start()
        yield mlflow, prefect


def run_and_stop(server, at, folder, environment):
    """What a run prints when `server` is stopped as soon as the stage `at` begins."""
    with subprocess.Popen(
        [SCRIPTS / "kgwatch", "run"],
        cwd=folder,
        env=guarded_environment(folder) | IMPATIENT | environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    ) as process:
        output = ""
        for line in process.stdout:
            output += line
            if line.startswith(at):
                process.send_signal(signal.SIGSTOP)
                server.close()
                process.send_signal(signal.SIGCONT)
    assert process.returncode == 1 and "Traceback" not in output, output
    server.start()
    return output


def test_an_outage_of_either_is_explained_and_loses_no_work(servers, tmp_path, monkeypatch):
    (mlflow, prefect), folder = servers, tmp_path / "workspace"
    tracking = {"MLFLOW_TRACKING_URI": mlflow.url}
    write_features(folder / "shop", labels=("Normal", "Stealing", "Robbery"))
    kgwatch(folder, "init")
    edit_params(folder, data="shop", train={"steps": 10}, simulate={"shifts": []})

    output = run_and_stop(prefect, "Train", folder, tracking)
    assert f"Prefect stopped answering at {prefect.url}" in output
    edit_params(folder, simulate={"shifts": [["Stealing", "Robbery"]]})
    output = run_and_stop(mlflow, "Simulate", folder, tracking)
    assert f"MLflow stopped answering at {mlflow.url}" in output
    assert "Train the detector: unchanged" in output

    monkeypatch.setenv("MLFLOW_TRACKING_URI", mlflow.url)
    assert kgwatch(folder, "run").count(": unchanged") == 6
    client = MlflowClient(mlflow.url)
    runs = client.search_runs([one.experiment_id for one in client.search_experiments()])
    assert [run.info.status for run in runs] == ["FINISHED", "FINISHED"]

    def ask(records, **filters):
        return httpx.post(f"{prefect.url}/api/{records}/filter", json=filters).json()

    (last,) = ask("flow_runs", flow_runs={"state": {"type": {"any_": ["COMPLETED"]}}})
    own = {"flow_runs": {"id": {"any_": [last["id"]]}}}
    assert last["parameters"]["params"]["train"]["steps"] == 10
    wait_for(
        lambda: [t["state_name"] for t in ask("task_runs", **own)] == ["Unchanged"] * 6, "tasks"
    )
    (summary,) = ask("artifacts", **own)
    assert "AUC" in summary["data"] and all(run.info.run_id in summary["data"] for run in runs)
    assert "Train the detector: unchanged" in [line["message"] for line in ask("logs")]
    assert "Stealing to Robbery, seed 0" in [task["name"] for task in ask("task_runs")]

    tasks = {task["id"]: task for task in ask("task_runs", **own)}
    edges = {
        (tasks[parent["id"]]["name"].split()[0], task["name"].split()[0])
        for task in tasks.values()
        for parent in task["task_inputs"].get("wait_for", ())
    }
    chain = itertools.pairwise(["Check", "Generate", "Train", "Package", "Measure"])
    assert edges == {*chain, ("Generate", "Simulate")}
