"""Measuring a bundle on labelled examples."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from kgwatch.data.dataset import NORMAL, Example
from kgwatch.data.labels import label_key
from kgwatch.evaluation import metrics
from kgwatch.inference.alerts import Hysteresis
from kgwatch.inference.bundle import Bundle
from kgwatch.inference.detector import Detector


@dataclass(frozen=True)
class Scored:
    """What a bundle made of some examples: one array of scores for each."""

    examples: Sequence[Example]
    overall: list[np.ndarray]
    by_class: dict[str, list[np.ndarray]]
    """Each mission's own scores, under the data's spelling of its class."""
    threshold: float


def score_examples(bundle: Bundle, examples: Sequence[Example]) -> Scored:
    detector = Detector(bundle)
    scores = [detector.score_sequence(example.sequence) for example in examples]
    spelling = {label_key(example.video.label): example.video.label for example in examples}
    by_class = {
        spelling.get(label_key(mission), mission): [own.missions[:, column] for own in scores]
        for column, mission in enumerate(bundle.missions)
    }
    return Scored(examples, [own.overall for own in scores], by_class, bundle.threshold)


def report(scored: Scored) -> dict[str, Any]:
    """The content of metrics.json. An undefined figure is None."""
    examples = scored.examples
    by_class = {
        label: metrics.detection_auc(examples, scores, label)
        for label, scores in scored.by_class.items()
    }
    figures = {
        "auc": metrics.detection_auc(examples, scored.overall),
        "mean_class_auc": metrics.mean_of(list(by_class.values())),
        "within_video_auc": metrics.within_video_auc(examples, scored.overall),
    }
    content: dict[str, Any] = {"unit": metrics.unit_of(examples)}
    for name, figure in figures.items():
        content |= {name: figure.value, f"{name}_interval": figure.interval()}

    labels = np.array([example.video.label for example in examples])
    groups = np.array([example.video.group for example in examples])
    hours = np.array([_hours_seen(example) for example in examples])
    alerts = np.array(
        [
            _alerts(example.sequence.times, scores, scored.threshold)
            for example, scores in zip(examples, scored.overall, strict=True)
        ]
    )
    normal = labels == NORMAL
    return content | {
        "class_auc": {label: figure.value for label, figure in by_class.items()},
        "class_auc_interval": {label: figure.interval() for label, figure in by_class.items()},
        "threshold": float(scored.threshold),
        "false_alerts": metrics.false_alert_rate(
            int(alerts[normal].sum()), float(hours[normal].sum())
        ),
        "counts": {
            label: {
                "videos": int(np.sum(labels == label)),
                "groups": len(set(groups[labels == label])),
                "alerted": int(np.count_nonzero(alerts[labels == label])),
            }
            for label in np.unique(labels).tolist()
        },
    }


def _alerts(times: np.ndarray, scores: np.ndarray, threshold: float) -> int:
    """Events, as a box would count them before it has refined its threshold."""
    events = Hysteresis()
    phases = [
        events.step(time_s, score, threshold, threshold)
        for time_s, score in zip(times.tolist(), scores.tolist(), strict=True)
    ]
    return phases.count("start")


def _hours_seen(example: Example) -> float:
    return (
        example.sequence.duration_s - sum(end - start for start, end in example.sequence.gaps)
    ) / 3600
