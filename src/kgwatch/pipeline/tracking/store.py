"""Reaching a workspace's MLflow store. MLflow is imported only when it is needed."""

import logging
import os
import re
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from kgwatch.errors import KgwatchError
from kgwatch.pipeline import MLFLOW_UI_PORT
from kgwatch.pipeline.paths import MLRUNS

if TYPE_CHECKING:
    from mlflow import MlflowClient

URI_VARIABLE = "MLFLOW_TRACKING_URI"
_DATABASE = MLRUNS / "mlflow.db"
_IMPATIENT = {"MLFLOW_HTTP_REQUEST_MAX_RETRIES": "1", "MLFLOW_HTTP_REQUEST_TIMEOUT": "10"}
_DEFAULTS = {
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
    "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false",
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "3",  # its own 7 are four minutes of silence
}
_ARTIFACT_COLUMNS = {
    "experiments": ["artifact_location"],
    "runs": ["artifact_uri"],
    "model_versions": ["source", "storage_location"],
}


def tracking_uri() -> str:
    return os.environ.get(URI_VARIABLE) or f"sqlite:///{_DATABASE.resolve()}"


def artifact_location() -> str | None:
    """For a new experiment. A store that the user named has its own place."""
    return None if os.environ.get(URI_VARIABLE) else (MLRUNS / "artifacts").resolve().as_uri()


def is_server() -> bool:
    return urlsplit(tracking_uri()).scheme in ("http", "https")


def ui_address(port: int = MLFLOW_UI_PORT) -> str:
    """The user's server, or else where `kgwatch ui` serves."""
    return (
        _without_password(tracking_uri()).rstrip("/") if is_server() else f"http://127.0.0.1:{port}"
    )


def check_store() -> None:
    """Find out within seconds whether a store that the user named can take runs and files."""
    uri = os.environ.get(URI_VARIABLE)
    if not uri:
        return
    if urlsplit(uri).scheme in ("", "file") and not uri.startswith("databricks"):
        raise KgwatchError(
            f"{URI_VARIABLE} names a folder, and MLflow no longer keeps runs in plain files. "
            f"Unset it to use SQLite in {MLRUNS}/, or give a database or a server"
        )
    ours = [name for name in _IMPATIENT if os.environ.get(name) in (None, _DEFAULTS.get(name))]
    impatient = {name: _IMPATIENT[name] for name in ours}
    os.environ.update(impatient)
    try:
        _probe_artifacts(_probe_store())
    finally:
        for name in impatient:
            del os.environ[name]


@contextmanager
def connected() -> Iterator[MlflowClient]:
    """A client, whose failures in the block become messages."""
    from mlflow.exceptions import MlflowException
    from requests import RequestException

    try:
        yield _client()
    except (MlflowException, RequestException) as error:
        if isinstance(error.__context__, RequestException) or isinstance(error, RequestException):
            raise KgwatchError(
                f"MLflow stopped answering at {_place()}. Finished stages are kept: once it is "
                "back, run this command again and it will log the rest"
            ) from None
        raise KgwatchError(f"MLflow: {_without_password(error.message)}") from None


def _client() -> MlflowClient:
    import mlflow

    for name in ("mlflow", "alembic", "urllib3"):
        logging.getLogger(name).setLevel(logging.ERROR)
    os.environ.update(_DEFAULTS | os.environ)
    if (here := artifact_location()) and _DATABASE.is_file():
        _follow_workspace(here)
    return mlflow.MlflowClient(tracking_uri())


def _follow_workspace(here: str) -> None:
    """MLflow keeps absolute paths, and has no call to change them after a workspace is moved."""
    try:
        with closing(sqlite3.connect(_DATABASE, timeout=30)) as db, db:
            if not db.execute(
                "SELECT 1 FROM sqlite_master WHERE name = 'model_versions'"
            ).fetchone():
                return
            moved = "SELECT DISTINCT artifact_location FROM experiments WHERE artifact_location "
            moved += f"LIKE 'file:%/{MLRUNS}/artifacts' AND artifact_location != ?"
            for (there,) in db.execute(moved, [here]).fetchall():
                for table, columns in _ARTIFACT_COLUMNS.items():
                    changes = ", ".join(f"{c} = replace({c}, :there, :here)" for c in columns)
                    db.execute(f"UPDATE {table} SET {changes}", {"there": there, "here": here})
    except sqlite3.Error as error:
        raise KgwatchError(f"MLflow's store {_DATABASE} cannot be used: {error}") from None


def _probe_store() -> set[str]:
    """The places where kgwatch's runs keep their files, or would keep them."""
    try:
        experiments = map(_client().get_experiment_by_name, ("detectors", "shifts", "Default"))
        return {experiment.artifact_location for experiment in experiments if experiment}
    except ModuleNotFoundError as error:
        raise _missing_package(error, _place()) from None
    except Exception as error:  # each kind of store fails in its own way
        raise KgwatchError(
            f"MLflow does not answer at {_place()} ({type(error).__name__}). "
            f"Start it, or unset {URI_VARIABLE} to use {MLRUNS}/"
        ) from None


def _probe_artifacts(locations: set[str]) -> None:
    from mlflow.store.artifact.artifact_repository_registry import get_artifact_repository

    for location in locations:
        place = _without_password(location)
        try:
            get_artifact_repository(location, tracking_uri()).list_artifacts("kgwatch")
        except ModuleNotFoundError as error:
            raise _missing_package(error, place) from None
        except Exception as error:
            reason = _without_password(str(error))[:300]
            raise KgwatchError(f"MLflow cannot reach its artifacts in {place}: {reason}") from None


def _missing_package(error: ModuleNotFoundError, place: str) -> KgwatchError:
    return KgwatchError(
        f"to use {place}, MLflow needs the Python module {error.name}: install it beside kgwatch"
    )


def _place() -> str:
    return _without_password(tracking_uri()).partition("?")[0]


def _without_password(text: str) -> str:
    return re.sub(r"://[^/\s]*@", "://", text)
