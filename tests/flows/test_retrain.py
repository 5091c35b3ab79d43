"""`kgwatch schedule` against a real Prefect server."""

import contextlib
import os
import shutil
import signal
import subprocess
from pathlib import Path

import httpx

from kgwatch.cli.main import main
from kgwatch.inference.bundle import Bundle
from kgwatch.pipeline.paths import BUNDLE, METRICS, read_json
from kgwatch.pipeline.stage_graph import STAGES
from kgwatch.video.synthetic import Event, draw_video
from rig.servers import free_port, wait_for
from tests.workspaces import ATTEMPTS, SCRIPTS, edit_params, guarded_environment

EVERY_20_SECONDS = "* * * * * */20"
PROMPTLY = {
    "PREFECT_SERVER_SERVICES_SCHEDULER_LOOP_SECONDS": "2",
    "PREFECT_RUNNER_POLL_FREQUENCY": "2",
}


@contextlib.contextmanager
def scheduled(workspace):
    """Yield a function that queries the server, and stop the command as Ctrl-C would."""
    port, log = free_port(), workspace / "log"

    def ask(records, **filters):
        assert process.poll() is None, log.read_text()
        with contextlib.suppress(httpx.TransportError):
            return httpx.post(f"http://127.0.0.1:{port}/api/{records}/filter", json=filters).json()

    with log.open("w") as output:
        process = subprocess.Popen(
            [SCRIPTS / "kgwatch", "schedule", "--cron", EVERY_20_SECONDS, "--port", str(port)],
            env=guarded_environment(workspace) | PROMPTLY,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
    try:
        yield ask
    finally:
        os.killpg(process.pid, signal.SIGINT)
        process.wait(60)


def test_a_scheduled_run_encodes_only_new_video_and_registers_its_bundle(workspace, monkeypatch):
    monkeypatch.chdir(workspace)
    cache = shutil.copytree(os.environ["KGWATCH_CACHE"], workspace / ".kgwatch/cache")
    monkeypatch.delenv("KGWATCH_CACHE")
    before = {path: path.stat().st_mtime_ns for path in cache.glob("embeddings/*/*")}
    shutil.copytree("artifacts/synthetic", "videos")
    edit_params(workspace, data="videos", simulate={"shifts": []})
    draw_video(Path("videos/new.mp4"), [Event("Arson")], 1)
    with Path("videos/manifest.csv").open("a") as manifest:
        manifest.write("new.mp4,Arson,test\n")

    with scheduled(workspace) as ask:
        ended = {"state": {"type": {"any_": ["COMPLETED", "FAILED", "CRASHED"]}}}
        ours = {"name": {"any_": ["kgwatch retrain"]}}
        first, *_ = wait_for(lambda: ask("flow_runs", flows=ours, flow_runs=ended), "a run", 400, 1)
        assert first["state_type"] == "COMPLETED", Path("log").read_text()
        assert first["empirical_policy"]["retries"] == 2
        titles = {stage.title for stage in STAGES}
        wait_for(
            lambda: titles <= {task["name"] for task in ask("task_runs", flows=ours)}, "its tasks"
        )

    after = {path: path.stat().st_mtime_ns for path in cache.glob("embeddings/*/*")}
    assert len(after.items() - before.items()) == 1
    assert read_json(METRICS)["counts"]["Arson"]["videos"] == 5
    assert not Path(ATTEMPTS).exists()
    assert main(["pull", "pulled"]) == 0
    assert Bundle.open("pulled").id == Bundle.open(BUNDLE).id


def test_a_bad_schedule_is_refused(capsys):
    assert main(["schedule", "--cron", "nightly"]) == 1
    assert "not a cron schedule" in capsys.readouterr().err
