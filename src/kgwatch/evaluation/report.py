"""Measuring a bundle on labelled examples."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from kgwatch.data.dataset import Example
from kgwatch.data.labels import label_key
from kgwatch.evaluation import metrics
from kgwatch.evaluation.events import VideoEvents, event_figures
from kgwatch.inference.alerts import AlertSettings
from kgwatch.inference.bundle import Bundle
from kgwatch.inference.detector import Detector, Scores
from kgwatch.inference.graph_state import GraphState
from kgwatch.inference.threshold import DEFAULT_RATE, Scale, default_level
from kgwatch.progress import progress

OPERATING_RATES = 0.1, DEFAULT_RATE, 3, 10, 30, 60
"""False alerts an hour, as `watch` and `score` take them."""


@dataclass(frozen=True)
class Scored:
    """What a bundle made of some examples. Each list has an entry for each example."""

    examples: Sequence[Example]
    scores: list[Scores]
    active: list[np.ndarray]
    missions: Sequence[str]
    scale: Scale

    @property
    def overall(self) -> list[np.ndarray]:
        return [own.overall for own in self.scores]

    @property
    def by_class(self) -> dict[str, list[np.ndarray]]:
        """Each mission's own scores, under the data's spelling of its class."""
        spelling = {label_key(e.video.label): e.video.label for e in self.examples}
        return {
            spelling.get(label_key(name), name): [own.missions[:, column] for own in self.scores]
            for column, name in enumerate(self.missions)
        }

    def threshold(self, rate: float = DEFAULT_RATE) -> float:
        """Of a new camera."""
        return self.scale.score(default_level(rate))

    def events(self, rate: float = DEFAULT_RATE) -> list[VideoEvents]:
        return [
            VideoEvents.find(
                example, scores, active, self.missions, self.scale, AlertSettings(rate)
            )
            for example, scores, active in zip(self.examples, self.scores, self.active, strict=True)
        ]


def score_examples(
    bundle: Bundle, examples: Sequence[Example], graph_state: GraphState | None = None
) -> Scored:
    detector, scores, active = Detector(bundle, graph_state), [], []
    for example in progress(examples, "videos scored"):
        scores.append(detector.score_sequence(example.sequence))
        active.append(bundle.normalizer.is_active(example.sequence.features))
    return Scored(examples, scores, active, detector.graph_state.missions, bundle.scale)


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
    found = {rate: scored.events(rate) for rate in OPERATING_RATES}
    points = {
        rate: {"threshold": scored.threshold(rate), **event_figures(examples, events)}
        for rate, events in found.items()
    }
    content: dict[str, Any] = points[DEFAULT_RATE] | {"unit": metrics.unit_of(examples)}
    for name, figure in figures.items():
        content |= {name: figure.value, f"{name}_interval": figure.interval()}

    labels = np.array([example.video.label for example in examples])
    groups = np.array([example.video.group for example in examples])
    alerts = np.array([len(own.events) for own in found[DEFAULT_RATE]])
    return content | {
        "class_auc": {label: figure.value for label, figure in by_class.items()},
        "class_auc_interval": {label: figure.interval() for label, figure in by_class.items()},
        "operating_points": [
            {"false_alerts_per_hour": rate, "setting": f"--false-alerts-per-hour {rate:g}", **point}
            for rate, point in points.items()
        ],
        "counts": {
            label: {
                "videos": int(np.sum(labels == label)),
                "groups": len(set(groups[labels == label])),
                "alerted": int(np.count_nonzero(alerts[labels == label])),
            }
            for label in np.unique(labels).tolist()
        },
    }
