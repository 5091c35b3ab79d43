"""The paper's Fig. 5, Fig. 6 and Table I, for both methods, into the workspace's MLflow.

python -m benchmarks.paper WORKSPACE DATA [fig5|fig6|table1]... [grounded|paper|tuned]...

`paper` trains as published, and `tuned` for fewer steps at a rate chosen on validation data.
The pictures are also saved in the workspace's reports/paper/.
"""

import functools
import itertools
import sys
import time
import tracemalloc
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import numpy as np
from torch.utils.flop_counter import FlopCounterMode

from benchmarks.flops import counting
from benchmarks.footage import Footage
from kgwatch.evaluation.panels import panels_in
from kgwatch.evaluation.simulation.box import Setup, SimulatedBox
from kgwatch.evaluation.simulation.shifts import (
    DAYS_BEFORE,
    DayResult,
    before_shift,
    days_of,
    replay,
    retrained,
)
from kgwatch.pipeline.tracking.runs import open_run
from kgwatch.pipeline.tracking.snapshots import Snapshot, log_step
from kgwatch.training.settings import TrainSettings

EXPERIMENT = "paper"
REPORTS = Path("reports/paper")
METHODS = ("grounded", "paper", "tuned")
PARTS = ("fig5", "fig6", "table1")
FIG5 = (("Stealing", "Robbery"), ("Robbery", "Stealing"), ("Stealing", "Explosion"))
MONTH = [trend for trend in ("Stealing", "Robbery") * 3 for _ in range(6)][:30]
SHARE = 0.5
TUNED_STEPS, TUNED_RATES = 400, (1e-4, 1e-3, 1e-2)


class Paper:
    def __init__(self, footage: Footage, methods: Sequence[str]) -> None:
        self.footage, self.methods = footage, methods
        REPORTS.mkdir(parents=True, exist_ok=True)
        self.setup = functools.cache(self._setup)
        self.shipped = functools.cache(lambda d, m, label: before_shift(self.setup(d, m), label))
        self.retrained = functools.cache(self._retrained)

    def _setup(self, data: str, method: str) -> Setup:
        """The tuned row takes the learning rate with the least validation loss on Stealing."""
        setup = replace(
            self.footage.setup(data), method="grounded" if method == METHODS[0] else "paper"
        )
        if method != METHODS[2]:
            return setup

        def validation_loss(tried: Setup) -> float:
            return min(row["val_loss"] for row in before_shift(tried, "Stealing").trained.history)

        tried = [TrainSettings(steps=TUNED_STEPS, learning_rate=rate) for rate in TUNED_RATES]
        best = min((replace(setup, train=settings) for settings in tried), key=validation_loss)
        print(f"{data}: tuned learning rate {best.train.learning_rate}")
        return best

    def _retrained(self, method: str, label: str) -> tuple[SimulatedBox, float]:
        setup = self.setup("ucf-i3d", method)
        started = time.process_time()
        return retrained(setup, label), time.process_time() - started

    def fig5(self) -> None:
        with panels_in(REPORTS / "fig5.png", len(FIG5), columns=3, size=(4.2, 3.4)) as panels:
            for axes, (old, new) in zip(panels, FIG5, strict=True):
                for colour, method in enumerate(self.methods):
                    box = self.shipped("ucf-i3d", method, old).anew()
                    steps = list(replay(box, days_of((old, new)), SHARE))
                    cloud = self.retrained(method, new)[0].auc(new).value
                    record(f"Fig. 5, {old} to {new}", method, steps, {"retrained_auc": cloud})
                    days, style = [step.day for step in steps], {"color": f"C{colour}"}
                    axes.plot(days, [step.adapted_auc for step in steps], label=method, **style)
                    axes.plot(days, [step.static_auc for step in steps], ":", **style)
                axes.axvline(DAYS_BEFORE + 0.5, color="grey", linewidth=1)
                axes.locator_params(axis="x", integer=True)
                axes.set(title=f"{old} to {new}", xlabel="day", ylim=(0.2, 1))
            panels[0].set(ylabel="test frame AUC (dotted: static)")
            panels[0].legend(loc="lower left")

    def fig6(self) -> None:
        for method in self.methods:
            box = self.shipped("cctv", method, "Stealing").anew()
            first = box.words()["Stealing"]
            with measuring(box) as costs:
                steps = list(replay(box, days_of(("Stealing", "Gun")), SHARE))
            record("Fig. 6, Stealing to Gun", method, steps, {})
            last = steps[-1].words["Stealing"]
            print("    pruned:", [name for name in first if name not in last])
            for name, words in last.items():
                if words[0] != first.get(name, [""])[0]:
                    print(f"    {name} {first.get(name, [])[:1]} -> {'; '.join(words)}")
            print("    FLOPs of the dearest update:", f"{max(flops for flops, _, _ in costs):.2g}")

    def table1(self) -> None:
        """The cloud draws its graphs from the bundled ones, so no LLM's cost is in its figures."""
        for method in self.methods:
            box = self.shipped("ucf-i3d", method, MONTH[0]).anew()
            with measuring(box) as costs:
                steps = list(replay(box, MONTH, SHARE))
            flops, cpu_s, peaks = zip(*costs, strict=True)
            clouds = {trend: self.retrained(method, trend) for trend in set(MONTH)}
            changes = [now for before, now in itertools.pairwise(MONTH) if now != before]
            figures = {
                "static_mean_auc": np.mean([step.static_auc for step in steps]),
                "edge_mean_auc": np.mean([step.adapted_auc for step in steps]),
                "cloud_mean_auc": np.mean([clouds[trend][0].auc(trend).value for trend in MONTH]),
                "edge_flops": sum(flops),
                "cloud_flops": sum(training_flops(clouds[trend][0], trend) for trend in changes),
                "edge_cpu_s": sum(cpu_s),
                "cloud_cpu_s": sum(clouds[trend][1] for trend in changes),
                "edge_array_bytes": max(peaks),
                "edge_stored_bytes": box.bundle.size_bytes
                + sum(len(s.to_bytes()) for s in (*box.memory.usual, *box.memory.moments)),
                "cloud_sent_bytes": sum(clouds[trend][0].bundle.size_bytes for trend in changes),
            }
            record("Table I", method, steps, figures)


@contextmanager
def measuring(box: SimulatedBox) -> Iterator[list[tuple[int, float, int]]]:
    """Gives a list that gains each update's FLOPs, CPU seconds and peak of NumPy's memory."""
    costs, update = [], box.rule.update

    def measured(*arguments):
        tracemalloc.start()
        if box.bundle.adapts_on_edge:
            with counting(box.bundle) as products:
                started, result = time.process_time(), update(*arguments)
            flops = sum(products)
        else:
            with FlopCounterMode(display=False) as counter:
                started, result = time.process_time(), update(*arguments)
            flops = counter.get_total_flops()
        costs.append((flops, time.process_time() - started, tracemalloc.get_traced_memory()[1]))
        tracemalloc.stop()
        return result

    with patch.object(box.rule, "update", measured):
        yield costs


@functools.cache
def training_flops(box: SimulatedBox, label: str) -> float:
    """Counted over a short and a longer training, and extended to the real number of steps."""
    counts = []
    for steps in (10, 20):
        setup = replace(box.setup, train=box.setup.train.model_copy(update={"steps": steps}))
        with FlopCounterMode(display=False) as counter:
            setup.train_on(
                [*setup.of(label, "train"), *setup.of("Normal", "train")], box.trained.graphs
            )
        counts.append(counter.get_total_flops())
    return (counts[1] - counts[0]) / 10 * box.trained.history[-1]["step"]


def record(name: str, method: str, steps: list[DayResult], figures: dict) -> None:
    with open_run(EXPERIMENT, f"{name}, {method}", {"figure": name, "method": method}) as run:
        for step in steps:
            update = step.update
            aucs = {"static_auc": step.static_auc, "adapted_auc": step.adapted_auc}
            if update.accepted or step.day == 1:
                graphs, gained = update.graph_state.grown, update.gained_words
                snapshot = Snapshot(graphs, step.words, update.reason, step.changes, gained)
                log_step(run, step.day, snapshot, aucs)
            else:
                run.log_figures(aucs, step.day)
        run.log_figures(figures)
    shown = {"static": steps[-1].static_auc, "adapted": steps[-1].adapted_auc} | figures
    replaced = sum(change.kind == "pruned" for step in steps for change in step.changes)
    accepted = sum(step.update.accepted for step in steps)
    text = ", ".join(f"{key} {value:.3g}" for key, value in shown.items())
    print(f"{name}, {method}: {accepted} updates, {replaced} pruned, {text}", flush=True)


if __name__ == "__main__":
    parts, methods = ([w for w in sys.argv[3:] if w in own] or own for own in (PARTS, METHODS))
    paper = Paper(Footage(*map(Path, sys.argv[1:3])), methods)
    for part in parts:
        getattr(paper, part)()
    with open_run(EXPERIMENT, "pictures", {}) as run:
        run.client.log_artifacts(run.id, str(REPORTS))
