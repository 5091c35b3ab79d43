"""Measure a bundle: the workspace's own on its test split, or any on other footage."""

import hashlib
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from kgwatch.data.catalogue import read_catalogue
from kgwatch.data.checks import check_catalogue
from kgwatch.data.data_docs import data_docs
from kgwatch.data.dataset import NORMAL, Example
from kgwatch.data.sources import data_name, data_root
from kgwatch.errors import KgwatchError
from kgwatch.evaluation.mistakes import plot_scores, write_mistakes
from kgwatch.evaluation.per_video import video_results, write_table
from kgwatch.evaluation.plots import plot_evaluation
from kgwatch.evaluation.report import report, score_examples
from kgwatch.files import atomic_folder, write_json
from kgwatch.inference.bundle import Bundle
from kgwatch.pipeline import outputs, paths
from kgwatch.pipeline.footage import read_examples, tell, with_files
from kgwatch.pipeline.params import Params
from kgwatch.pipeline.tracking.detectors import EXPERIMENT, log_evaluation
from kgwatch.pipeline.tracking.runs import open_run
from kgwatch.pipeline.tracking.store import check_store


def run(params: Params) -> None:
    dataset, bundle = outputs.dataset(), Bundle.open(paths.BUNDLE)
    test = [example for example in outputs.examples()[0] if example.video.split == "test"]
    test = with_files(test, params) if bundle.spec.is_video else test
    about = {"data": dataset.name, "synthetic": dataset.synthetic}
    _measure(bundle, test, about, paths.METRICS.parent)


def on_other_footage(bundle_folder: Path, sources: Sequence[Path]) -> tuple[dict[str, Any], Path]:
    """The figures, and the folder that holds them. In a workspace they go to MLflow too."""
    check_store()
    bundle, name = Bundle.open(bundle_folder), data_name(sources)
    folder = paths.EVALUATIONS / f"{_folder_name(sources)}-{bundle.id}"
    with data_docs(folder / paths.DATA_DOCS.name, name) as docs:
        catalogue = read_catalogue(sources, for_testing=True)
        tell(check_catalogue(catalogue, docs, for_training=False))
        if not catalogue.precomputed:
            bundle.require_video()
        examples, spec = read_examples(catalogue, bundle.folder / "encoder", docs)
    bundle.spec.require_same(spec)
    about = {"data": name, "synthetic": data_root(sources[0]) == paths.SYNTHETIC.resolve()}
    figures = _measure(bundle, examples, about, folder)
    if others := figures["counts"].keys() - figures["class_auc"].keys() - {NORMAL}:
        tell([f"with no mission of their own, {', '.join(sorted(others))} count in the AUC only"])
    if paths.PARAMS.is_file():
        params = {"data": name, "method": bundle.method, "bundle": bundle.id}
        with open_run(EXPERIMENT, f"{name}, bundle {bundle.id}", params) as record:
            log_evaluation(record, folder)
    return figures, folder


def _folder_name(sources: Sequence[Path]) -> str:
    """The data's name, and a hash that tells it from other data of that name."""
    places = b"\0".join(bytes(source.resolve()) for source in sources)
    name = re.sub(r"\W+", "-", data_name(sources))[:50]
    return f"{name}-{hashlib.sha256(places).hexdigest()[:6]}"


def _measure(
    bundle: Bundle, examples: Sequence[Example], about: Mapping[str, Any], folder: Path
) -> dict[str, Any]:
    if not examples:
        raise KgwatchError("the data has no test videos, so there is nothing to measure")
    scored = score_examples(bundle, examples)
    figures = {**about, "bundle": bundle.id, **report(scored)}
    results = video_results(scored)
    with atomic_folder(folder / paths.PLOTS.name) as plots:
        plot_evaluation(scored, figures, plots)
        plot_scores(results, plots / "scores.png")
    write_table(results, folder / paths.VIDEOS.name)
    write_mistakes(results, bundle, about["data"], folder / paths.MISTAKES.name)
    write_json(folder / paths.METRICS.name, figures)
    return figures
