"""Pictures of an evaluation."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.metrics import average_precision_score, precision_recall_curve, roc_curve

from kgwatch.evaluation import metrics
from kgwatch.evaluation.panels import GUIDE, panels_in
from kgwatch.evaluation.report import Scored
from kgwatch.files import write_json
from kgwatch.inference.threshold import DEFAULT_RATE


def plot_evaluation(scored: Scored, report: Mapping[str, Any], folder: Path) -> None:
    _plot_operating_points(report["operating_points"], folder / "events.png")
    _plot_roc(scored, report, folder)
    _plot_precision_recall(scored, folder / "precision_recall.png")
    _plot_class_auc(report, folder / "class_auc.png")


def _plot_operating_points(points: Sequence[Mapping[str, Any]], path: Path) -> None:
    rates = [point["false_alerts_per_hour"] for point in points]
    total, minutes = points[0]["incidents"]["total"], 60 * points[0]["false_alerts"]["hours"]
    with panels_in(path, 3, columns=3, size=(3.9, 3.4)) as panels:
        caught, delay, false = panels
        for axes, part, name, label in (
            (caught, "incidents", "caught", "caught"),
            (delay, "incidents", "median_delay_s", "median"),
            (false, "false_alerts", "per_hour", "measured"),
        ):
            values = np.array([point[part][name] for point in points], float)
            axes.plot(rates, values, "o-", label=label, clip_on=False)
            axes.axvline(DEFAULT_RATE, **GUIDE)
            axes.set(xscale="log", xlabel="--false-alerts-per-hour (dotted: the default)")
            axes.set_xticks(rates, [f"{rate:g}" for rate in rates])
        bounds = np.array([point["false_alerts"]["per_hour_bound"] for point in points], float)
        false.plot(rates, bounds, "--", label="95% bound")
        false.legend()
        caught.set(title=f"Incidents caught, of {total}", ylim=(0, max(total, 1)))
        delay.set(title="Median delay in seconds", ylim=(0, None))
        false.set(title=f"False events an hour, from {minutes:.0f} minutes", ylim=(0, None))


def _by_site(scored: Scored) -> Iterator[tuple[str, np.ndarray, np.ndarray, np.ndarray]]:
    """Labels, scores and weights for each site that has both anomalous and normal footage."""
    rows = metrics.outcomes(scored.examples, scored.overall)
    sites = np.array([example.video.site for example in scored.examples])[rows.example]
    for site in np.unique(sites):
        here = sites == site
        anomalous, normal = rows.anomalous[here], rows.normal[here]
        if anomalous.any() and normal.any():
            labels = np.repeat([True, False], here.sum())
            yield site, labels, np.tile(rows.scores[here], 2), np.r_[anomalous, normal]


def _plot_roc(scored: Scored, report: Mapping[str, Any], folder: Path) -> None:
    """roc.json is the sites' mean curve, weighted by pairs so that its area is the AUC."""
    grid, heights, pairs = np.linspace(0, 1, 201), [], []
    with panels_in(folder / "roc.png") as (axes,):
        for site, labels, scores, weights in _by_site(scored):
            false, true, _ = roc_curve(labels, scores, sample_weight=weights)
            axes.plot(false, true, label=f"{site or 'test'}: AUC {np.trapezoid(true, false):.3f}")
            heights.append(np.interp(grid, false, true))
            pairs.append(weights[labels].sum() * weights[~labels].sum())
        axes.plot([0, 1], [0, 1], label="chance", **GUIDE)
        axes.set(xlabel="false positive rate", ylabel="true positive rate")
        axes.set(title=f"ROC of the overall score, by {report['unit']}")
        axes.legend(loc="lower right")
    mean = np.average(heights, axis=0, weights=pairs) if pairs else grid[:0]
    points = [
        {"false_positive_rate": round(false, 4), "true_positive_rate": round(true, 4)}
        for false, true in zip(grid.tolist(), mean.tolist(), strict=False)
    ]
    write_json(folder / "roc.json", points)


def _plot_precision_recall(scored: Scored, path: Path) -> None:
    with panels_in(path) as (axes,):
        for site, labels, scores, weights in _by_site(scored):
            precision, recall, _ = precision_recall_curve(labels, scores, sample_weight=weights)
            average = average_precision_score(labels, scores, sample_weight=weights)
            label = f"{site or 'test'}: average precision {average:.3f}"
            (line,) = axes.step(recall, precision, where="post", label=label)
            axes.axhline(np.average(labels, weights=weights), color=line.get_color(), linestyle=":")
            axes.legend(loc="lower left")
        axes.set(xlabel="recall", ylabel="precision", ylim=(0, 1.02))
        axes.set(title="Precision and recall (dotted: chance)")


def _plot_class_auc(report: Mapping[str, Any], path: Path) -> None:
    rows = [("any anomaly", report["auc"], report["auc_interval"])] + [
        (
            f"{label} (n={report['counts'][label]['videos']})",
            auc,
            report["class_auc_interval"][label],
        )
        for label, auc in report["class_auc"].items()
        if auc is not None
    ]
    with panels_in(path, size=(5.5, 1.2 + 0.3 * len(rows))) as (axes,):
        for place, (_, auc, interval) in enumerate(rows):
            axes.plot(interval or [], [place] * len(interval or []), color="C0")
            axes.plot([auc], [place], "o", color="C0", clip_on=False)
        axes.axvline(0.5, **GUIDE)
        axes.set_yticks(range(len(rows)), [name for name, _, _ in rows])
        axes.set(xlim=(0, 1), ylim=(len(rows) - 0.5, -0.5), title="AUC, with 95% intervals")
