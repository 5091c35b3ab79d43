"""A real Dask scheduler and two worker processes, on loopback."""

import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from distributed import Client

from kgwatch.errors import KgwatchError
from kgwatch.pipeline import cluster as on_cluster
from kgwatch.pipeline import outputs
from kgwatch.pipeline.footage import embed_videos, with_files
from kgwatch.pipeline.params import read_params
from kgwatch.pipeline.paths import ENCODER, SHIFTS, read_json
from kgwatch.pipeline.stages import simulate
from rig.servers import free_port, wait_for
from tests.workspaces import SCRIPTS


@pytest.fixture
def cluster(tmp_path):
    port = free_port()
    address, local = f"tcp://127.0.0.1:{port}", ["--host", "127.0.0.1", "--no-dashboard"]
    local += ["--dashboard-address", "127.0.0.1:0"]
    worker = ["worker", address, "--no-nanny", "--nthreads", "1"]
    processes = [
        subprocess.Popen([SCRIPTS / "dask", *command, *local], cwd=tmp_path)
        for command in (["scheduler", "--port", str(port)], worker, worker)
    ]
    try:
        with Client(address, timeout=90, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=90)
        yield SimpleNamespace(address=address, workers=processes[1:])
    finally:
        for process in processes:
            process.kill()
            process.wait()


def test_a_cluster_that_loses_a_worker_gives_the_same_results(workspace, cluster, monkeypatch):
    monkeypatch.chdir(workspace)
    monkeypatch.delenv("KGWATCH_CACHE")
    params, _ = read_params({"cluster": cluster.address})
    local = with_files(outputs.examples()[0][::6], params)

    def encoded():
        return len(list(Path(".kgwatch/cache").glob("embeddings/*/[!.]*")))

    with ThreadPoolExecutor() as pool:
        remote = pool.submit(embed_videos, [example.video for example in local], ENCODER, params)
        wait_for(lambda: encoded() >= 2 or remote.done(), "the first videos")
        cluster.workers[0].kill()
        assert encoded() < len(local)
    for here, there in zip(local, remote.result(), strict=True):
        np.testing.assert_array_equal(here.sequence.features, there.sequence.features)

    alone = read_json(SHIFTS)
    SHIFTS.unlink()
    simulate.run(params)
    assert read_json(SHIFTS) == alone


def test_a_scheduler_that_is_down_is_an_error(monkeypatch):
    monkeypatch.setattr(on_cluster, "_CONNECT_S", 0.2)
    with pytest.raises(KgwatchError, match="no Dask scheduler answers"):
        list(on_cluster.map_over(abs, [1], f"tcp://127.0.0.1:{free_port()}", "items"))
