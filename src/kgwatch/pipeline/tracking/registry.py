"""Bundles in MLflow's model registry."""

import shutil
import tempfile
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.metadata import requires
from pathlib import Path

import mlflow
from mlflow.entities.model_registry import ModelVersion
from mlflow.exceptions import MlflowException

import kgwatch
from kgwatch.errors import KgwatchError
from kgwatch.files import atomic_folder, write_json
from kgwatch.inference.bundle import Bundle
from kgwatch.pipeline.paths import read_json
from kgwatch.pipeline.tracking.runs import Run
from kgwatch.pipeline.tracking.store import check_store, connected

CHAMPION, CHALLENGER = "champion", "challenger"
_SEEN = "seen_groups.json"
_PROMOTED_TAG = "last_promoted_by_kgwatch"


@dataclass(frozen=True)
class Downloaded:
    folder: Path
    seen: frozenset[str]
    """The groups, and the names of the videos, that the bundle was trained or chosen on."""


def find_version(model: str, version: str) -> ModelVersion | None:
    """A version by its number or its alias."""
    with connected() as client:
        try:
            aliases = client.get_registered_model(model).aliases
            number = version if version.isdigit() else aliases.get(version)
            return client.get_model_version(model, number) if number else None
        except MlflowException as error:
            if error.error_code != "RESOURCE_DOES_NOT_EXIST":
                raise
            return None


def version_of(model: str, bundle_id: str) -> ModelVersion | None:
    with connected() as client:
        found = client.search_model_versions(f"tags.bundle = '{bundle_id}'")
    return next((version for version in found if version.name == model), None)


def register(
    run: Run, model: str, folder: Path, seen: Collection[str], tags: Mapping[str, str]
) -> ModelVersion:
    """kgwatch is not on PyPI, so the model carries its code and requires only its dependencies."""
    base = [line for line in requires("kgwatch") or () if "extra ==" not in line]
    with tempfile.TemporaryDirectory() as scratch:
        mlflow.pyfunc.save_model(
            scratch,
            loader_module="kgwatch.tracking.pyfunc",
            data_path=str(folder),
            code_paths=[str(Path(kgwatch.__file__).parent)],
            pip_requirements=[*base, "pandas"],
        )
        write_json(Path(scratch, _SEEN), sorted(seen))
        run.client.log_artifacts(run.id, scratch, "model")
    try:
        run.client.create_registered_model(model)
    except MlflowException as error:
        if error.error_code != "RESOURCE_ALREADY_EXISTS":
            raise
    source = f"{run.client.get_run(run.id).info.artifact_uri}/model"
    return run.client.create_model_version(
        model, source, run.id, {"bundle": Bundle.open(folder).id, **tags}
    )


def chosen_by_hand(model: str) -> bool:
    """Whether somebody has moved or removed the champion's alias since kgwatch last set it."""
    with connected() as client:
        registered = client.get_registered_model(model)
    return str(registered.aliases.get(CHAMPION, "")) != registered.tags.get(_PROMOTED_TAG, "")


def give_alias(version: ModelVersion, alias: str) -> None:
    with connected() as client:
        client.set_registered_model_alias(version.name, alias, version.version)
        if alias == CHAMPION:
            client.set_registered_model_tag(version.name, _PROMOTED_TAG, str(version.version))
            client.delete_registered_model_alias(version.name, CHALLENGER)


def tag_version(version: ModelVersion, tags: Mapping[str, str]) -> None:
    """kgwatch writes only tags. A version's description is for people."""
    with connected() as client:
        for key, value in tags.items():
            client.set_model_version_tag(version.name, version.version, key, value)


@contextmanager
def downloaded(version: ModelVersion) -> Iterator[Downloaded]:
    with tempfile.TemporaryDirectory() as scratch:
        try:
            with connected() as client:
                model = Path(client.download_artifacts(str(version.run_id), "model", scratch))
            (folder,) = (model / "data").iterdir()
            seen = frozenset(read_json(model / _SEEN))
        except OSError, ValueError:
            raise KgwatchError(
                f"{version.name} version {version.version} holds no bundle at {version.source}"
            ) from None
        yield Downloaded(folder, seen)


def pull(model: str, version: str, folder: Path) -> ModelVersion:
    """Download a registered bundle into a new or empty folder, and check it."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise KgwatchError(f"{folder} is in the way; name a new folder")
    check_store()
    found = find_version(model, version)
    if found is None:
        raise KgwatchError(f"the registry has no model {model!r} with a version {version!r}")
    with downloaded(found) as registered, atomic_folder(folder.resolve()) as scratch:
        shutil.copytree(registered.folder, scratch, dirs_exist_ok=True)
        Bundle.open(scratch)
    return found
