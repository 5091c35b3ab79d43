"""MLflow's UI on a workspace's runs."""

import os
import sys
from urllib.parse import urlsplit

from kgwatch.errors import KgwatchError
from kgwatch.pipeline.paths import MLRUNS
from kgwatch.pipeline.tracking.store import URI_VARIABLE, check_store, connect, tracking_uri


def serve_ui(port: int) -> None:
    """Print a link to each experiment, then replace this process with the server, on loopback."""
    check_store()
    if urlsplit(tracking_uri()).scheme in ("http", "https"):
        raise KgwatchError(f"runs go to the server in {URI_VARIABLE}: open that in a browser")
    if not os.environ.get(URI_VARIABLE) and not MLRUNS.is_dir():
        raise KgwatchError(f"there is no {MLRUNS}/ here: go to a workspace, or run `kgwatch run`")
    for experiment in connect().search_experiments(
        filter_string="name != 'Default'", order_by=["name"]
    ):
        # Without the query, MLflow opens on its empty pages for LLM traces.
        page = f"experiments/{experiment.experiment_id}/runs?workflowType=machine_learning"
        print(f"{experiment.name:12}http://127.0.0.1:{port}/#/{page}", flush=True)
    command = [sys.executable, "-m", "mlflow", "server", "--host", "127.0.0.1", "--port", str(port)]
    options = ["--workers", "1", "--no-serve-artifacts", "--uvicorn-opts", "--log-level warning"]
    settings = {
        "MLFLOW_BACKEND_STORE_URI": tracking_uri(),
        "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
        "MLFLOW_ENABLE_AI_GATEWAY": "false",
    }
    os.execve(sys.executable, command + options, settings | os.environ)
