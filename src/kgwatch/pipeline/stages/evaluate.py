"""Measure a bundle: the workspace's own on its test split, or any on other footage."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from kgwatch.data.catalogue import data_root, read_catalogue
from kgwatch.data.checks import check_catalogue
from kgwatch.data.dataset import NORMAL, Example
from kgwatch.errors import KgwatchError
from kgwatch.evaluation.plots import plot_evaluation
from kgwatch.evaluation.report import report, score_examples
from kgwatch.files import atomic_folder, write_json
from kgwatch.inference.bundle import Bundle
from kgwatch.pipeline import outputs, paths
from kgwatch.pipeline.footage import read_examples, tell
from kgwatch.pipeline.params import Params
from kgwatch.pipeline.tracking.detectors import EXPERIMENT, log_evaluation, log_model
from kgwatch.pipeline.tracking.lineage import run_name, run_params
from kgwatch.pipeline.tracking.store import check_store, open_run


def run(params: Params) -> None:
    dataset, bundle = outputs.dataset(), Bundle.open(paths.BUNDLE)
    test = [example for example in outputs.examples()[0] if example.video.split == "test"]
    about = {"data": dataset.name, "synthetic": dataset.synthetic}
    figures = _measure(bundle, test, about, paths.METRICS, paths.PLOTS)
    name = run_name(dataset.name, params, params.seed, "train")
    with open_run(EXPERIMENT, name, run_params(params, "train")) as record:
        reports = [paths.METRICS, paths.PLOTS, paths.PACKAGING, paths.GENERATION, paths.PARAMS]
        log_evaluation(record, figures, reports)
        log_model(record, bundle, paths.read_json(paths.MODEL / "model.json")["history"])


def on_other_footage(bundle_folder: Path, data: Path) -> tuple[dict[str, Any], Path]:
    """The figures, and the folder that holds them. In a workspace they go to MLflow too."""
    check_store()
    bundle, name = Bundle.open(bundle_folder), data_root(data).name
    folder = paths.EVALUATIONS / f"{name}-{bundle.id}"
    catalogue = read_catalogue(data, for_testing=True)
    tell(catalogue.notes + check_catalogue(catalogue, folder / "data_docs", for_training=False))
    if not catalogue.precomputed:
        bundle.require_video()
    examples, spec = read_examples(catalogue, bundle.folder / "encoder", folder / "data_docs")
    bundle.spec.require_same(spec)
    about = {"data": name, "synthetic": data_root(data) == paths.SYNTHETIC.resolve()}
    figures = _measure(
        bundle, examples, about, folder / paths.METRICS.name, folder / paths.PLOTS.name
    )
    if others := figures["counts"].keys() - figures["class_auc"].keys() - {NORMAL}:
        tell([f"with no mission of their own, {', '.join(sorted(others))} count in the AUC only"])
    if paths.PARAMS.is_file():
        params = {"data": name, "method": bundle.method, "bundle": bundle.id}
        with open_run(EXPERIMENT, f"{name}, bundle {bundle.id}", params) as record:
            log_evaluation(
                record, figures, [folder / paths.METRICS.name, folder / paths.PLOTS.name]
            )
    return figures, folder


def _measure(
    bundle: Bundle, examples: Sequence[Example], about: Mapping[str, Any], path: Path, plots: Path
) -> dict[str, Any]:
    if not examples:
        raise KgwatchError("the data has no test videos, so there is nothing to measure")
    scored = score_examples(bundle, examples)
    figures = {**about, "bundle": bundle.id, **report(scored)}
    with atomic_folder(plots) as folder:
        plot_evaluation(scored, figures, folder)
    write_json(path, figures)
    return figures
