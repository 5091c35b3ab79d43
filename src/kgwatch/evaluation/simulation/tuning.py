"""Choosing the monitor's N and t' by replaying shifts with the validation split as the test."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from kgwatch.data.dataset import Example, Split
from kgwatch.errors import KgwatchError
from kgwatch.evaluation.simulation.box import Setup
from kgwatch.evaluation.simulation.shifts import DAYS_BEFORE, before_shift, days_of, replay

MOMENTS_A_DAY = (32, 64)
LAGS = (4, 8, 14, 28)
LEAST_GAIN = 0.005
"""The settings in force stay unless others beat them by this much AUC."""


@dataclass(frozen=True)
class Trial:
    window: int
    lag: int
    auc: float
    """On the new class, as a mean over the shifts and all the days after each."""


def without_test_split(examples: Sequence[Example]) -> list[Example]:
    """Validation videos become the test, and every fifth training group of a class validates."""
    training = [example.video for example in examples if example.video.split == "train"]
    lent = {
        group
        for label in {video.label for video in training}
        for group in sorted({video.group for video in training if video.label == label})[1::5]
    }

    def split_of(example: Example) -> Split:
        if example.video.split == "val":
            return "test"
        return "val" if example.video.group in lent else "train"

    kept = [example for example in examples if example.video.split != "test"]
    return [replace(e, video=replace(e.video, split=split_of(e))) for e in kept]


def try_settings(setup: Setup, shift: tuple[str, str], share: float) -> list[Trial]:
    """The settings in force come first."""
    setup = replace(setup, examples=without_test_split(setup.examples))
    for label, split, named in ((shift[0], "train", "training"), (shift[1], "test", "validation")):
        if not setup.of(label, split):
            raise KgwatchError(f"tuning needs more {named} videos of {label}")
    box, trials = before_shift(setup, shift[0]), []
    in_force = setup.adapt.window, setup.adapt.lag
    grid = [(moments * lag, lag) for moments in MOMENTS_A_DAY for lag in LAGS]
    for window, lag in dict.fromkeys([in_force, *grid]):
        settings = setup.adapt.model_copy(update={"window": window, "lag": lag})
        steps = list(replay(box.anew(replace(setup, adapt=settings)), days_of(shift), share))
        aucs = [step.adapted_auc for step in steps[DAYS_BEFORE:] if step.adapted_auc is not None]
        if not aucs:
            raise KgwatchError(f"tuning needs Normal validation videos from a site of {shift[1]}")
        trials.append(Trial(window, lag, float(np.mean(aucs))))
    return trials


def choose(by_shift: Sequence[Sequence[Trial]]) -> tuple[Trial, list[Trial]]:
    """The best settings, and every trial as a mean over the shifts."""
    means = [
        replace(same[0], auc=float(np.mean([trial.auc for trial in same])))
        for same in zip(*by_shift, strict=True)
    ]
    best = max(means, key=lambda trial: trial.auc)
    return best if best.auc > means[0].auc + LEAST_GAIN else means[0], means
