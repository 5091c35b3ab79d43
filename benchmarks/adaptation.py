"""The figures of docs/adaptation.md: eight shifts on each data set, with three seeds.

python -m benchmarks.adaptation WORKSPACE DATA {cctv,ucf-i3d} [PART]...
"""

import functools
import itertools
import sys
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import numpy as np

from benchmarks.flops import counting
from benchmarks.footage import Footage
from kgwatch.adaptation import adapter, evidence, site
from kgwatch.adaptation.segments import Memory
from kgwatch.data.dataset import NORMAL
from kgwatch.evaluation import metrics
from kgwatch.evaluation.simulation.box import SimulatedBox
from kgwatch.evaluation.simulation.shifts import before_shift, days_of, retrained

SEEDS = (0, 1, 2)
SHIFTS = {
    "cctv": "Stealing>Gun Gun>Stealing Stealing>Fighting Stealing>RoadAccidents RoadAccidents>Gun "
    "Gun>Fighting RoadAccidents>Fighting Fighting>Stealing",
    "ucf-i3d": "Stealing>Robbery Robbery>Stealing Stealing>Explosion Explosion>Robbery "
    "Shoplifting>RoadAccidents Burglary>RoadAccidents RoadAccidents>Shoplifting Explosion>Burglary",
}
CONFIRMED, NEW_A_DAY = 10, 10
Stream = Callable[[SimulatedBox, str, str], None]


class Study:
    def __init__(self, footage: Footage, data: str) -> None:
        self.data, self.pairs = data, [shift.split(">") for shift in SHIFTS[data].split()]
        self.shipped = functools.cache(lambda s, label: before_shift(footage.setup(data, s), label))
        self.retrained = functools.cache(
            lambda s, label: figures(retrained(footage.setup(data, s), label), label)
        )
        self.static = functools.cache(lambda s, old, label: figures(self.shipped(s, old), label))
        self.memories = functools.lru_cache(len(SEEDS) * len(self.pairs))(self._memories)

    def _memories(self, seed: int, old: str, new: str, share: float) -> tuple[list[Memory], dict]:
        """What a box remembers depends on no rule, so that several can share a stream."""
        box, days = self.shipped(seed, old).anew(), []
        with patch.object(box, "adapt", lambda: days.append(box.memory)):
            for trend in days_of((old, new)):
                box.live(trend, share)
        return days, box.labels

    def stream(self, share: float, verdicts: int = 0, **settings: float) -> Stream:
        def run(box: SimulatedBox, old: str, new: str) -> None:
            adapt = box.setup.adapt.model_copy(update=settings)
            box.setup = replace(box.setup, adapt=adapt, verdicts_per_day=verdicts)
            days, box.labels = self.memories(box.setup.seed, old, new, share)
            for memory in days:
                box.memory = replace(memory, reviewed=box.memory.reviewed)
                box.adapt()

        return run

    def row(
        self, name: str, stream: Stream, change: AbstractContextManager | None = None, detail=False
    ) -> None:
        rows = []
        for (old, new), seed in itertools.product(self.pairs, SEEDS):
            box = self.shipped(seed, old).anew()
            with change or nullcontext():
                stream(box, old, new)
            lost = box.auc(old).value - self.static(seed, old, old)[0]
            found = self.static(seed, old, new), figures(box, new), self.retrained(seed, new)
            rows.append([*np.transpose(found).ravel(), lost])
            if detail and self.data == "cctv":
                paths = [(t.mission, *t.path * t.named) for t in box.graph_state.trends]
                print(f"    {old} to {new}, seed {seed}:", *paths)
        by_shift = np.reshape(rows, (len(self.pairs), len(SEEDS), -1)).mean(1)
        for shift, own in zip(self.pairs, by_shift, strict=True) if detail else ():
            print("  ", " to ".join(shift), own[[0, 1, 2, -1]].round(3))
        mean, worst = by_shift.mean(0), (by_shift[:, 1] - by_shift[:, 0]).min()
        print(
            f"{self.data}, {name}: static, adapted, retrained AUC {mean[:3].round(3)}, "
            f"gap closed {(mean[1] - mean[0]) / (mean[2] - mean[0]):.0%}, "
            f"share caught {mean[3:6].round(3)}, false events {mean[6:9].round(2)}, "
            f"old class {mean[9]:+.3f}, worst shift {worst:+.3f}",
            flush=True,
        )

    def shifts(self) -> None:
        for share in (0.02, 0.1, 0.5, 0.005):
            self.row(f"{share:.1%}", self.stream(share), detail=share in (0.5, 0.02))
            if share < 0.1:
                self.row(f"{share:.1%}, 3 verdicts", self.stream(share, 3), detail=share == 0.02)

    def words(self) -> None:
        self.row("50%", self.stream(0.5), detail=True)
        self.row("2%, 3 verdicts", self.stream(0.02, 3), detail=True)

    def ablation(self) -> None:
        self.row("2%, error rate 0.05", self.stream(0.02, error_rate=0.05))
        without = patch.object(evidence, "SUSPICION_WEIGHT", 0)
        self.row("2%, no suspicion in the test", self.stream(0.02), without)
        for name, change in {
            "no covariance": patch.object(site, "SHRINKAGE", 1e6),
            "dismissals do not steer": patch.object(adapter, "DISMISSED_WEIGHT", 0),
            "questions do not age": patch.object(adapter, "AGE_WEIGHT", 0),
        }.items():
            self.row(f"2%, 3 verdicts, {name}", self.stream(0.02, 3), change)

    def confirmed(self) -> None:
        def confirm(box: SimulatedBox, old: str, new: str) -> None:
            """On a stream where it is common, the first incidents of the new class are marked."""
            days, labels = self.memories(box.setup.seed, old, new, 0.1)
            moments = {m.mean.tobytes(): m for m in days[-1].moments if labels[m.id] == new}
            marked = [replace(m, verdict=True, mission=new) for m in moments.values()]
            box.memory = replace(days[-1], reviewed=marked[:CONFIRMED])
            box.adapt()

        self.row(f"{CONFIRMED} confirmed incidents", confirm)
        self.row("the same, with no phrases", confirm, patch.object(site, "PHRASES_WEIGHT", 0))

    def controls(self) -> None:
        def third_class(box: SimulatedBox, old: str, new: str) -> None:
            others = [g.mission for g in box.setup.graphs if g.mission not in (old, new)]
            self.stream(0.5)(box, old, others[box.setup.seed % len(others)])

        self.row("50% of a third class", third_class)
        self.row("50%, one test", self.stream(0.5), patch.object(adapter, "MOST_TESTS", 1))
        self.row("50%, no lean to harm", self.stream(0.5), patch.object(site, "HARM_WEIGHT", 0))
        aucs = [whole_lexicon_auc(self.shipped(0, old), new).value for old, new in self.pairs]
        print(f"{self.data}, the whole lexicon from the start: {np.mean(aucs):.3f}")

    def quiet(self) -> None:
        """In a year of new footage, a video returns only once the box has forgotten it."""
        is_large = self.data == "ucf-i3d"
        others = ("Robbery", "Burglary") if is_large else ("Gun", "Fighting")
        labels = zip(("Stealing", *others), SEEDS, strict=True)
        for (label, seed), is_new in itertools.product(labels, (False, True)[: 1 + is_large]):
            box, random = self.shipped(seed, label).anew(), np.random.default_rng(seed)
            pool, accepted = box.setup.normal_halves()[1], 0
            seen = np.full(len(pool), -np.inf)
            for day in range(365):
                if is_new:
                    forgotten = np.flatnonzero(seen < day - 2 * box.setup.adapt.lag)
                    seen[today := random.choice(forgotten, NEW_A_DAY, replace=False)] = day
                    box.watch([pool[number] for number in today])
                accepted += (box.adapt() if is_new else box.live(label, 0)).accepted
            change = box.auc(label).value - self.static(seed, label, label)[0]
            name = f"365 normal days of {'new' if is_new else 'repeated'} videos, {label}"
            print(f"{name}: {accepted} accepted, AUC {change:+.3f}", flush=True)

    def flops(self) -> None:
        totals = []
        for old, new in self.pairs[:2]:
            box = self.shipped(0, old).anew(replace(self.shipped(0, old).setup, verdicts_per_day=3))
            for trend in days_of((old, new)):
                with patch.object(box, "adapt"):
                    box.live(trend, 0.5)
                with counting(box.bundle) as costs:
                    box.adapt()
                totals.append(sum(costs))
        print(f"{self.data}, FLOPs: median {np.median(totals):.2g}, most {max(totals):.2g}")


def figures(box: SimulatedBox, label: str) -> tuple[float, float, int]:
    """On the test split: the AUC, the share of incidents caught, and the false events."""
    events = box.events(label)
    caught = events["incidents"]["caught"] / events["incidents"]["total"]
    return box.auc(label).value, caught, events["false_alerts"]["alerts"]


def whole_lexicon_auc(box: SimulatedBox, label: str) -> metrics.Metric:
    """A soft maximum of the harmful phrases over that of the everyday ones, on centred rows."""
    vocabulary, examples = box.bundle.vocabulary, box.tested(label)
    rows = [box.videos.features(e)[:, : box.bundle.spec.width] for e in examples]
    normal = [box.videos.features(e).mean(0) for e in box.setup.of(NORMAL, "train")]
    centre = np.mean(normal, axis=0)[: box.bundle.spec.width]

    def score(features: np.ndarray) -> np.ndarray:
        similarity = 20 * (features - centre) @ vocabulary.vectors.T
        harmful, everyday = similarity[:, vocabulary.harmful], similarity[:, ~vocabulary.harmful]
        return np.logaddexp.reduce(harmful, axis=1) - np.logaddexp.reduce(everyday, axis=1)

    return metrics.detection_auc(examples, list(map(score, rows)))


if __name__ == "__main__":
    study = Study(Footage(*map(Path, sys.argv[1:3])), sys.argv[3])
    own = ("confirmed", "controls") if study.data == "cctv" else ("ablation",)
    for part in sys.argv[4:] or ("shifts", *own, "quiet", "flops"):
        getattr(study, part)()
