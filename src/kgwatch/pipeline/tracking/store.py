"""The MLflow store of a workspace, and runs in it. MLflow is imported only when it is needed."""

import logging
import os
import re
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from importlib.metadata import version
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from kgwatch.errors import KgwatchError
from kgwatch.pipeline.paths import MLRUNS

if TYPE_CHECKING:
    from mlflow import MlflowClient

URI_VARIABLE = "MLFLOW_TRACKING_URI"
_KEY_TAG = "kgwatch.key"
_IMPATIENT = {"MLFLOW_HTTP_REQUEST_MAX_RETRIES": "1", "MLFLOW_HTTP_REQUEST_TIMEOUT": "10"}


@dataclass(frozen=True)
class Run:
    client: "MlflowClient"
    id: str

    def log_figures(self, figures: Mapping[str, float | None], step: int = 0) -> None:
        """Undefined figures are left out. Characters that MLflow refuses in a name become `_`."""
        from mlflow.entities import Metric

        now = int(time.time() * 1000)
        metrics = [
            Metric(re.sub(r"[^\w\- ]", "_", name), value, now, step)
            for name, value in figures.items()
            if value is not None
        ]
        self.client.log_batch(self.id, metrics=metrics)


def tracking_uri() -> str:
    return os.environ.get(URI_VARIABLE) or f"sqlite:///{MLRUNS.resolve() / 'mlflow.db'}"


def check_store() -> None:
    """Find out within seconds whether a store that the user named can be used."""
    uri = os.environ.get(URI_VARIABLE)
    if not uri:
        return
    url = urlsplit(uri)
    if url.scheme in ("", "file") and not uri.startswith("databricks"):
        raise KgwatchError(
            f"{URI_VARIABLE} names a folder, and MLflow no longer keeps runs in plain files. "
            f"Unset it to use SQLite in {MLRUNS}/, or give a database or a server"
        )
    impatient = {name: value for name, value in _IMPATIENT.items() if name not in os.environ}
    os.environ.update(impatient)
    try:
        connect().search_experiments(max_results=1)
    except Exception as error:  # each kind of store fails in its own way
        place = f"{url.scheme}://{url.netloc.rpartition('@')[2]}{url.path}"
        raise KgwatchError(
            f"MLflow does not answer at {place} ({type(error).__name__}). "
            f"Start it, or unset {URI_VARIABLE} to use {MLRUNS}/"
        ) from None
    finally:
        for name in impatient:
            del os.environ[name]


def connect() -> "MlflowClient":
    import mlflow

    logging.getLogger("mlflow").setLevel(logging.ERROR)
    logging.getLogger("alembic").setLevel(logging.ERROR)
    os.environ.setdefault("MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT", "true")
    return mlflow.MlflowClient(tracking_uri())


@contextmanager
def open_run(
    experiment: str, name: str, params: Mapping[str, Any], key: str | None = None
) -> Iterator[Run]:
    """A new run, or the one that was opened before under `key`, which must be alphanumeric."""
    from mlflow.entities import Param
    from mlflow.exceptions import MlflowException

    try:
        client = connect()
        experiment_id = _experiment(client, experiment)
        known = key and client.search_runs([experiment_id], f"tags.`{_KEY_TAG}` = '{key}'")
        if known:
            run = Run(client, known[0].info.run_id)
        else:
            tags = _origin() | ({_KEY_TAG: key} if key else {})
            run = Run(client, client.create_run(experiment_id, None, tags, name).info.run_id)
            given = [Param(k, str(v)) for k, v in params.items() if v is not None]
            client.log_batch(run.id, params=given)
        status = "FAILED"
        try:
            yield run
            status = "FINISHED"
        finally:
            client.set_terminated(run.id, status)
    except MlflowException as error:
        raise KgwatchError(f"MLflow: {error.message}") from error


def _experiment(client: "MlflowClient", name: str) -> str:
    experiment = client.get_experiment_by_name(name)
    if experiment is None:
        artifacts = (MLRUNS / "artifacts").resolve().as_uri()
        return client.create_experiment(name, None if os.environ.get(URI_VARIABLE) else artifacts)
    if experiment.lifecycle_stage == "deleted":
        raise KgwatchError(
            f"the MLflow experiment {name!r} is deleted: restore it, or purge it with `mlflow gc`"
        )
    return experiment.experiment_id


def _origin() -> dict[str, str]:
    from scmrepo.exceptions import SCMError
    from scmrepo.git import Git

    tags = {"mlflow.source.name": f"kgwatch {version('kgwatch')}"}
    with suppress(SCMError), Git(".", search_parent_directories=True) as git:
        tags["mlflow.source.git.commit"] = git.get_rev()
    return tags
