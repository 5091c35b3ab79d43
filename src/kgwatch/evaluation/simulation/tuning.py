"""Choosing adaptation's settings by replaying shifts with the validation split as the test."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from kgwatch.data.dataset import Example, Split
from kgwatch.errors import KgwatchError
from kgwatch.evaluation.simulation.box import Setup
from kgwatch.evaluation.simulation.shifts import DAYS_BEFORE, before_shift, days_of, replay
from kgwatch.inference.normalizer import Method

TUNED = ("window", "lag", "learning_rate", "patience")
MOMENTS_A_DAY = (32, 64)
LAGS = (4, 8, 14, 28)
LEARNING_RATES, PATIENCES = (1e-3, 1e-2, 1e-1), (1, 3, 6)
"""For `paper`, which has these to choose in place of the other two."""
LEAST_GAIN = 0.005
"""The settings in force stay unless others beat them by this much AUC."""


@dataclass(frozen=True)
class Trial:
    window: int
    lag: int
    learning_rate: float
    patience: int
    auc: float
    """On the new class, as a mean over the shifts and all the days after each."""

    def settings(self, method: Method) -> dict[str, float]:
        """What was chosen, by its key in params.yaml."""
        keys = TUNED[2:] if method == "paper" else TUNED[:2]
        return {f"adapt.{key}": getattr(self, key) for key in keys}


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
    adapt = setup.adapt
    in_force = adapt.window, adapt.lag, adapt.learning_rate, adapt.patience
    if setup.method == "paper":
        grid = [(*in_force[:2], rate, wait) for rate in LEARNING_RATES for wait in PATIENCES]
    else:
        grid = [(moments * lag, lag, *in_force[2:]) for moments in MOMENTS_A_DAY for lag in LAGS]
    for values in dict.fromkeys([in_force, *grid]):
        settings = adapt.model_copy(update=dict(zip(TUNED, values, strict=True)))
        steps = list(replay(box.anew(replace(setup, adapt=settings)), days_of(shift), share))
        aucs = [step.adapted_auc for step in steps[DAYS_BEFORE:] if step.adapted_auc is not None]
        if not aucs:
            raise KgwatchError(f"tuning needs Normal validation videos from a site of {shift[1]}")
        trials.append(Trial(*values, float(np.mean(aucs))))
    return trials


def choose(by_shift: Sequence[Sequence[Trial]]) -> tuple[Trial, list[Trial]]:
    """The best settings, and every trial as a mean over the shifts."""
    means = [
        replace(same[0], auc=float(np.mean([trial.auc for trial in same])))
        for same in zip(*by_shift, strict=True)
    ]
    best = max(means, key=lambda trial: trial.auc)
    return best if best.auc > means[0].auc + LEAST_GAIN else means[0], means
