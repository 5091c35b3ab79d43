"""Runs in MLflow: naming them, and logging each result exactly once."""

import hashlib
import json
import re
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from importlib.metadata import version
from typing import TYPE_CHECKING, Any

from kgwatch.errors import KgwatchError
from kgwatch.pipeline.tracking.store import artifact_location, connected, ui_address

if TYPE_CHECKING:
    from mlflow import MlflowClient, entities

# Without this query, MLflow opens on its empty pages for LLM traces.
MODEL_TRAINING_VIEW = "?workflowType=machine_learning"
_KEY_TAG, _NAME_TAG = "kgwatch.key", "kgwatch.name"
_NAME_LENGTH = 200
_RUNS_COMPARED = 200


@dataclass(frozen=True)
class Link:
    text: str
    url: str


@dataclass(frozen=True)
class Run:
    client: MlflowClient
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

    def describe(self, markdown: str) -> None:
        """The text on the run's first page."""
        self.client.set_tag(self.id, "mlflow.note.content", markdown)

    def address_of(self, artifact: str) -> str:
        """Relative to MLflow's UI."""
        return f"get-artifact?path={artifact}&run_uuid={self.id}"

    def page_of(self, artifact: str) -> str:
        """Where MLflow's UI shows it."""
        experiment = self.client.get_run(self.id).info.experiment_id
        return f"#/experiments/{experiment}/runs/{self.id}/artifacts/{artifact}"


@contextmanager
def open_run(
    experiment: str, name: str, params: Mapping[str, Any], key: str | None = None
) -> Iterator[Run]:
    """A new run, or the one that was opened before under `key`, which must be alphanumeric.

    `name` is a list of parts, separated by commas. Those that tell the run from others go first.
    """
    from mlflow.entities import Param

    with connected() as client:
        experiment_id = _experiment(client, experiment)
        given = {name: str(value) for name, value in params.items() if value is not None}
        found = _find(client, experiment_id, key) if key else None
        if found is None or found.info.lifecycle_stage == "deleted":
            earlier = client.search_runs([experiment_id], max_results=_RUNS_COMPARED)
            tags = _origin() | {_NAME_TAG: name} | ({_KEY_TAG: key} if key else {})
            found = client.create_run(experiment_id, None, tags, _distinct(name, given, earlier))
        run = Run(client, found.info.run_id)
        client.log_batch(run.id, params=[Param(*pair) for pair in given.items()])
        try:
            yield run
        except BaseException as error:
            # If it is MLflow that failed, telling it so would only mean waiting again.
            if not type(error).__module__.startswith(("mlflow", "requests")):
                client.set_terminated(run.id, "FAILED")
            raise
        client.set_terminated(run.id, "FINISHED")


def log_once(
    experiment: str, name: str, params: Mapping[str, Any], result: str, fill: Callable[[Run], None]
) -> Link:
    """The run of these parameters and this hash of a result. `fill` logs it, unless that is done.

    A run that was cut short is completed, and one that the user deleted stays deleted.
    """
    identity = json.dumps([params, result], sort_keys=True, default=str)
    key = hashlib.sha256(identity.encode()).hexdigest()[:16]
    with connected() as client:
        found = _find(client, _experiment(client, experiment), key)
        if not found or (
            found.info.status != "FINISHED" and found.info.lifecycle_stage != "deleted"
        ):
            with open_run(experiment, name, params, key) as run:
                fill(run)
            found = client.get_run(run.id)
    page = f"experiments/{found.info.experiment_id}/runs/{found.info.run_id}"
    return Link(
        f"{experiment}: {found.info.run_name}", f"{ui_address()}/#/{page}{MODEL_TRAINING_VIEW}"
    )


def _find(client: MlflowClient, experiment_id: str, key: str) -> entities.Run | None:
    from mlflow.entities import ViewType

    found = client.search_runs([experiment_id], f"tags.`{_KEY_TAG}` = '{key}'", ViewType.ALL)
    return found[0] if found else None


def _distinct(name: str, params: Mapping[str, str], earlier: Sequence[entities.Run]) -> str:
    """First what differs from a run of the same name, then what differs from the latest run."""
    parts = name.split(", ")
    if earlier:
        latest = earlier[0].data.tags.get(_NAME_TAG, earlier[0].info.run_name).split(", ")
        parts.sort(key=lambda part: part in latest)
    namesakes = [run for run in earlier if run.data.tags.get(_NAME_TAG, run.info.run_name) == name]
    if namesakes:
        changed = [(k, v) for k, v in params.items() if namesakes[0].data.params.get(k) != v]
        parts = [f"{key}={value[-40:]}" for key, value in changed[:1]] + parts
        if not changed or ", ".join(parts) in (run.info.run_name for run in namesakes):
            parts.insert(0, f"run {len(namesakes) + 1}")
    return ", ".join(parts)[:_NAME_LENGTH]


def _experiment(client: MlflowClient, name: str) -> str:
    experiment = client.get_experiment_by_name(name)
    if experiment is None:
        return client.create_experiment(name, artifact_location())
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
