"""MLflow's UI on a workspace's runs."""

import os
from urllib.parse import quote

from kgwatch.errors import KgwatchError
from kgwatch.pipeline.paths import MLRUNS
from kgwatch.pipeline.tether import HOST, free_port, tethered_server
from kgwatch.pipeline.tracking import store
from kgwatch.pipeline.tracking.runs import MODEL_TRAINING_VIEW


def serve_ui(port: int) -> None:
    """Serve on loopback until interrupted. The links are printed once they work."""
    store.check_store()
    if store.is_server():
        raise KgwatchError(f"runs go to the server in {store.URI_VARIABLE}: open that in a browser")
    if not os.environ.get(store.URI_VARIABLE) and not MLRUNS.is_dir():
        raise KgwatchError(f"there is no {MLRUNS}/ here: go to a workspace, or run `kgwatch run`")
    address, pages = store.ui_address(free_port(port)), _pages()
    command = ["mlflow", "server", "--host", HOST, "--port", str(port), "--workers", "1"]
    options = ["--no-serve-artifacts", "--uvicorn-opts", "--log-level warning"]
    settings = {
        "MLFLOW_BACKEND_STORE_URI": store.tracking_uri(),
        "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
        "MLFLOW_ENABLE_AI_GATEWAY": "false",
        "PYTHONWARNINGS": "ignore",
    }
    health = f"{address}/health"
    with tethered_server("MLflow", command + options, settings | os.environ, health) as server:
        for name, page in pages or [("no runs yet", "experiments")]:
            print(f"{name:11} {address}/#/{page}{MODEL_TRAINING_VIEW}", flush=True)
        server.wait()
    raise KgwatchError("the MLflow server stopped")


def _pages() -> list[tuple[str, str]]:
    with store.connected() as client:
        experiments = client.search_experiments(order_by=["name"])
        models = client.search_registered_models()
    return [
        (experiment.name, f"experiments/{experiment.experiment_id}/runs")
        for experiment in experiments
        if experiment.name not in ("Default", "registry")
    ] + [("registry", f"models/{quote(model.name, safe='')}") for model in models]
