"""An evaluated bundle as an MLflow run."""

import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from kgwatch.inference.bundle import Bundle
from kgwatch.pipeline.tracking.snapshots import Snapshot, write_snapshot
from kgwatch.pipeline.tracking.store import Run

EXPERIMENT = "detectors"


def log_evaluation(run: Run, report: Mapping[str, Any], files: Sequence[Path]) -> None:
    """`report` is the content of metrics.json."""
    figures = {f"class_auc_{label}": auc for label, auc in report["class_auc"].items()}
    for name in ("auc", "mean_class_auc", "within_video_auc"):
        low, high = report[f"{name}_interval"] or (None, None)
        figures |= {name: report[name], f"{name}_low": low, f"{name}_high": high}
    for name in ("per_hour", "per_hour_bound"):
        figures[f"false_alerts_{name}"] = report["false_alerts"][name]
    run.log_figures(figures)
    run.client.set_tag(run.id, "bundle", report["bundle"])
    for path in files:
        run.client.log_artifact(run.id, str(path))


def log_model(run: Run, bundle: Bundle, history: Sequence[Mapping[str, float]]) -> None:
    """The curves of the training loss, and the graphs as files and pictures."""
    for checkpoint in history:
        losses = {name: value for name, value in checkpoint.items() if name != "step"}
        run.log_figures(losses, int(checkpoint["step"]))
    with tempfile.TemporaryDirectory() as folder:
        write_snapshot(Snapshot(bundle.graph_state.graphs, {}, "As packaged."), Path(folder))
        run.client.log_artifacts(run.id, folder, "graphs")
