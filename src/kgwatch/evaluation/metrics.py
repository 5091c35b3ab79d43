"""How a detector is scored: AUCs, their uncertainty, and false alerts.

`scores` is always one array for each example, with one score for each of its samples.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from kgwatch.data.dataset import NORMAL, Example
from kgwatch.inference.ranking import Ranking

CONFIDENCE = 0.95
RESAMPLES = 1000
_SAME_INSTANT_S = 1e-6

type Unit = Literal["frame", "clip"]


@dataclass(frozen=True)
class Outcomes:
    """Scores, each with the number of anomalous and normal frames (or clips) that it was given."""

    scores: np.ndarray
    anomalous: np.ndarray
    normal: np.ndarray
    example: np.ndarray
    """The index of the example that each score belongs to."""


@dataclass(frozen=True)
class Metric:
    """A figure as a function of how often each group counts, so that it can be bootstrapped."""

    groups: tuple[str, ...]
    measure: Callable[[np.ndarray], float]
    """From (groups,) counts to the figure, or to NaN where it is undefined."""

    @property
    def value(self) -> float | None:
        value = self.measure(np.ones(len(self.groups)))
        return None if np.isnan(value) else value

    def interval(self) -> tuple[float, float] | None:
        """The percentile bootstrap interval, or None when there is nothing to resample."""
        size = len(self.groups)
        if size < 2 or self.value is None:
            return None
        random = np.random.default_rng(0)
        values = [
            self.measure(np.bincount(random.integers(size, size=size), minlength=size))
            for _ in range(RESAMPLES)
        ]
        low, high = np.nanquantile(values, [(1 - CONFIDENCE) / 2, (1 + CONFIDENCE) / 2])
        return float(low), float(high)

    def __sub__(self, other: Metric) -> Metric:
        """The paired difference: both sides see the same resampled groups."""
        groups = _shared_groups([self, other])
        return Metric(groups, lambda counts: self.measure(counts) - other.measure(counts))


def unit_of(examples: Sequence[Example]) -> Unit:
    """Frames are scored when every anomalous video says when its event happens."""
    anomalous = [example.video for example in examples if example.video.label != NORMAL]
    return "frame" if anomalous and all(video.intervals for video in anomalous) else "clip"


def outcomes(examples: Sequence[Example], scores: Sequence[np.ndarray]) -> Outcomes:
    """One row for each sample where there are intervals, and otherwise one for each clip."""
    for example, own in zip(examples, scores, strict=True):
        if np.shape(own) != example.sequence.times.shape or not np.isfinite(own).all():
            raise ValueError(f"{example.video.name} needs one finite score for each sample")
    if unit_of(examples) == "clip":
        anomalous = np.array([example.video.label != NORMAL for example in examples], dtype=float)
        means = np.array([np.mean(own, dtype=np.float64) for own in scores])
        return Outcomes(means, anomalous, 1 - anomalous, np.arange(len(examples)))
    anomalous, normal = np.concatenate([_frame_counts(example) for example in examples], axis=1)
    example_of = np.repeat(np.arange(len(examples)), [len(own) for own in scores])
    return Outcomes(np.concatenate(scores), anomalous, normal, example_of)


def detection_auc(
    examples: Sequence[Example], scores: Sequence[np.ndarray], label: str | None = None
) -> Metric:
    """Frame or clip AUC within sites: of every anomaly against Normal, or of one `label`.

    With a mission's own scores and its label, this is the class AUC.
    """
    rows = outcomes(examples, scores)
    groups, group_of = _groups(examples)
    counted = np.array([label is None or e.video.label in (label, NORMAL) for e in examples], bool)
    kept = counted[rows.example]
    example_of = rows.example[kept]
    site_of = np.unique([example.video.site for example in examples], return_inverse=True)[1]
    ranking = Ranking(rows.scores[kept], site_of[example_of])
    anomalous, normal, group_of = rows.anomalous[kept], rows.normal[kept], group_of[example_of]

    def measure(counts: np.ndarray) -> float:
        weights = counts[group_of]
        return ranking.auc(anomalous * weights, normal * weights)

    return Metric(groups, measure)


def within_video_auc(examples: Sequence[Example], scores: Sequence[np.ndarray]) -> Metric:
    """The mean frame AUC of the anomalous videos that also have normal frames."""
    groups, group_of = _groups(examples)
    own_auc = np.full(len(examples), np.nan)
    for index, (example, own) in enumerate(zip(examples, scores, strict=True)):
        if example.video.label != NORMAL and example.video.intervals:
            own_auc[index] = Ranking(own, np.zeros(len(own))).auc(*_frame_counts(example))
    defined = ~np.isnan(own_auc)

    def measure(counts: np.ndarray) -> float:
        weights = counts[group_of[defined]]
        return float(np.average(own_auc[defined], weights=weights)) if weights.any() else np.nan

    return Metric(groups, measure)


def mean_of(figures: Sequence[Metric]) -> Metric:
    """The mean of those figures that are defined, such as the class AUCs or one for each seed."""
    defined = [figure for figure in figures if figure.value is not None]
    if not defined:
        return Metric((), lambda _: np.nan)
    return Metric(
        _shared_groups(defined),
        lambda counts: sum(figure.measure(counts) for figure in defined) / len(defined),
    )


def false_alert_rate(alerts: int, hours: float) -> dict[str, float | None]:
    """Alerts an hour of normal video, with the one-sided Poisson bound on the true rate."""
    from scipy.special import gammaincinv

    return {
        "alerts": alerts,
        "hours": hours,
        "per_hour": alerts / hours if hours else None,
        "per_hour_bound": float(gammaincinv(alerts + 1, CONFIDENCE)) / hours if hours else None,
    }


def _frame_counts(example: Example) -> np.ndarray:
    """(2, samples): the anomalous and the normal frames that take each sample's score.

    Frames are spread evenly over the video. Those before the first sample take its score.
    """
    sequence = example.sequence
    times = np.arange(sequence.frames) * (sequence.duration_s / sequence.frames) + _SAME_INSTANT_S
    sample = np.maximum(np.searchsorted(sequence.times, times, side="right") - 1, 0)
    in_event = np.zeros(sequence.frames, dtype=bool)
    for start, end in example.video.intervals:
        in_event[np.searchsorted(times, start) : np.searchsorted(times, end)] = True
    return np.array(
        [np.bincount(sample, mask, len(sequence.times)) for mask in (in_event, ~in_event)]
    )


def _groups(examples: Sequence[Example]) -> tuple[tuple[str, ...], np.ndarray]:
    groups, group_of = np.unique([e.video.group for e in examples], return_inverse=True)
    return tuple(groups.tolist()), group_of


def _shared_groups(figures: Sequence[Metric]) -> tuple[str, ...]:
    if any(figure.groups != figures[0].groups for figure in figures):
        raise ValueError("figures can only be combined when they were measured on the same groups")
    return figures[0].groups
