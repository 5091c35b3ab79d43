"""An evaluated bundle as an MLflow run."""

import tempfile
import textwrap
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from kgwatch.inference.bundle import Bundle
from kgwatch.pipeline import outputs, paths
from kgwatch.pipeline.params import Params
from kgwatch.pipeline.summary import caught_in_words, detection_lines, with_interval
from kgwatch.pipeline.tracking.lineage import changed_settings, files_hash, run_name, trained_params
from kgwatch.pipeline.tracking.runs import Link, Run, log_once
from kgwatch.pipeline.tracking.snapshots import Snapshot, write_snapshot

EXPERIMENT = "detectors"
SYNTHETIC_TAG = "synthetic video"


def log_stage(params: Params) -> list[Link]:
    """The workspace's own evaluation."""

    def fill(run: Run) -> None:
        log_evaluation(run, paths.METRICS.parent)
        for path in (paths.PACKAGING, paths.GENERATION, paths.PARAMS):
            run.client.log_artifact(run.id, str(path))
        _log_model(run, Bundle.open(paths.BUNDLE))

    name = run_name(outputs.dataset().name, params, params.seed, "train")
    return [log_once(EXPERIMENT, name, trained_params(params), files_hash([paths.METRICS]), fill)]


def log_evaluation(run: Run, folder: Path) -> None:
    report = paths.read_json(folder / paths.METRICS.name)
    log_figures(run, report)
    for path in (paths.METRICS, paths.VIDEOS, paths.MISTAKES, paths.PLOTS):
        run.client.log_artifact(run.id, str(folder / path.name))
    figures = textwrap.indent("\n".join(detection_lines(report)), "    ")
    run.describe(f"[Misses and false events]({run.page_of(paths.MISTAKES.name)})\n\n{figures}")


def log_figures(run: Run, report: Mapping[str, Any]) -> None:
    """`report` is the content of metrics.json."""
    figures = {f"class_auc_{label}": auc for label, auc in report["class_auc"].items()}
    for name in ("auc", "mean_class_auc", "within_video_auc"):
        low, high = report[f"{name}_interval"] or (None, None)
        figures |= {name: report[name], f"{name}_low": low, f"{name}_high": high}
    for name in ("per_hour", "per_hour_bound"):
        figures[f"false_alerts_{name}"] = report["false_alerts"][name]
    figures |= {f"incidents_{name}": value for name, value in report["incidents"].items()}
    run.log_figures(figures)
    points = [
        {"setting": point["setting"], "threshold": point["threshold"]}
        | point["incidents"]
        | {f"false_{name}": value for name, value in point["false_alerts"].items()}
        for point in report["operating_points"]
    ]
    table = {column: [point[column] for point in points] for column in points[0]}
    run.client.log_table(run.id, table, "operating_points.json")
    run.client.set_tag(run.id, "bundle", report["bundle"])


def version_tags(params: Params, report: Mapping[str, Any]) -> dict[str, str]:
    """The figures and settings that the registry's list of versions shows."""
    videos = sum(count["videos"] for count in report["counts"].values())
    settings = [params.method, f"seed {params.seed}", *changed_settings(params, "train")]
    return {
        "caught": f"{caught_in_words(report)}; false alerts: {report['false_alerts']['alerts']}",
        "auc": f"{with_interval(report, 'auc')} on {videos} test videos",
        "data": SYNTHETIC_TAG if report["synthetic"] else report["data"],
        "settings": ", ".join(settings),
    }


def _log_model(run: Run, bundle: Bundle) -> None:
    """The curves of the training loss, and the graphs as files and pictures."""
    for checkpoint in paths.read_json(paths.MODEL / "model.json")["history"]:
        losses = {name: value for name, value in checkpoint.items() if name != "step"}
        run.log_figures(losses, int(checkpoint["step"]))
    with tempfile.TemporaryDirectory() as folder:
        write_snapshot(Snapshot(bundle.graph_state.graphs, {}, "As packaged."), Path(folder))
        run.client.log_artifacts(run.id, folder, "graphs")
