"""Replaying a change of trend against a static model, an adapting one and one retrained."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from kgwatch.adaptation.changes import Change, Update, changes_between
from kgwatch.adaptation.words import Words
from kgwatch.data.dataset import NORMAL
from kgwatch.evaluation.simulation.box import Setup, SimulatedBox

DAYS_BEFORE, DAYS_AFTER = 5, 15


@dataclass(frozen=True)
class DayResult:
    day: int
    trend: str
    """The class that was streamed on this day, and that the AUCs are measured on."""
    static_auc: float | None
    adapted_auc: float | None
    update: Update
    changes: list[Change]
    words: Words


@dataclass(frozen=True)
class ShiftResult:
    """AUCs of the overall score on the test split, on the last day."""

    static_auc: float | None
    adapted_auc: float | None
    retrained_auc: float | None
    gain_interval: tuple[float, float] | None
    """Of adapted minus static, paired."""
    old_static_auc: float | None
    old_adapted_auc: float | None
    gained_words: tuple[str, ...]
    steps: list[DayResult]
    events: dict[str, dict[str, Any]]
    """On the new class at the default alert rate, for `static`, `adapted` and `retrained`."""


def replay(box: SimulatedBox, trends: Sequence[str], share: float) -> Iterator[DayResult]:
    """Stream one day for each entry of `trends`, and measure after each update."""
    static = {trend: box.auc(trend, box.bundle.graph_state).value for trend in set(trends)}
    step = None
    for trend in trends:
        before = box.graph_state
        update = box.live(trend, share)
        if step and step.trend == trend and not update.accepted:
            adapted, words = step.adapted_auc, step.words
        else:
            adapted, words = box.auc(trend).value, box.words()
        changes = changes_between(before, box.graph_state)
        step = DayResult(box.day, trend, static[trend], adapted, update, changes, words)
        yield step


def days_of(shift: tuple[str, str]) -> list[str]:
    return [shift[0]] * DAYS_BEFORE + [shift[1]] * DAYS_AFTER


def before_shift(setup: Setup, label: str) -> SimulatedBox:
    return setup.deploy(label, setup.normal_halves()[0])


def retrained(setup: Setup, label: str) -> SimulatedBox:
    """The cloud's answer: the same method, with labels, on all the normal training video."""
    return setup.deploy(label, setup.of(NORMAL, "train", "val"))


def run_shift(setup: Setup, shift: tuple[str, str], anomaly_share: float) -> ShiftResult:
    old, new = shift
    cloud = retrained(setup, new)
    retrained_auc, retrained_events = cloud.auc(new).value, cloud.events(new)
    del cloud  # and its cache of features
    box = before_shift(setup, old)
    steps = list(replay(box, days_of(shift), anomaly_share))
    words = [step.update.gained_words for step in steps[DAYS_BEFORE:] if step.update.gained_words]
    return ShiftResult(
        static_auc=steps[-1].static_auc,
        adapted_auc=steps[-1].adapted_auc,
        retrained_auc=retrained_auc,
        gain_interval=(box.auc(new) - box.auc(new, box.bundle.graph_state)).interval(),
        old_static_auc=steps[0].static_auc,
        old_adapted_auc=box.auc(old).value,
        gained_words=words[-1] if words else (),
        steps=steps,
        events={
            "static": box.events(new, box.bundle.graph_state),
            "adapted": box.events(new),
            "retrained": retrained_events,
        },
    )
