"""The chart of a simulated shift."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from kgwatch.evaluation.panels import GUIDE, panels_in
from kgwatch.evaluation.simulation.shifts import ShiftResult


def plot_shifts(shifts: Mapping[tuple[str, str], Sequence[ShiftResult]], path: Path) -> None:
    """A panel for each shift, with the mean of its repeats."""
    with panels_in(path, len(shifts), columns=2, size=(5.5, 3.4)) as panels:
        for axes, ((old, new), repeats) in zip(panels, shifts.items(), strict=True):
            days = np.array([step.day for step in repeats[0].steps])
            after = days[[step.trend == new for step in repeats[0].steps]]
            for model, width in (("static", 3), ("adapted", 1.5)):
                aucs = [[getattr(step, f"{model}_auc") for step in run.steps] for run in repeats]
                axes.plot(days, np.array(aucs, float).mean(axis=0), label=model, linewidth=width)
            retrained = np.array([run.retrained_auc for run in repeats], float).mean()
            axes.plot(after, np.full(len(after), retrained), "--", label="retrained with labels")
            axes.axvline(after[0] - 0.5, label="the trend shifts", **GUIDE)
            axes.locator_params(axis="x", integer=True)
            axes.set(title=f"{old} to {new}", xlabel="day", ylim=(0, 1.02))
            axes.set(ylabel="test AUC on the day's class")
            axes.legend(loc="lower right")
