"""The adaptation figures of docs/results.md: eight shifts on each data set, with three seeds.

python -m benchmarks.adaptation WORKSPACE DATA [shifts|controls|ablation|clicks|quiet|scenes]...
"""

import functools
import sys
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
from kgwatch.adaptation.monitor import recent_clips

from benchmarks import quiet
from benchmarks.footage import Footage
from benchmarks.variants import ABLATIONS, whole_lexicon_auc
from kgwatch.adaptation.changes import Update
from kgwatch.data.dataset import NORMAL
from kgwatch.evaluation.simulation.box import SimulatedBox
from kgwatch.evaluation.simulation.shifts import DAYS_BEFORE, before_shift, days_of, retrained
from kgwatch.inference.detector import Detector

SEEDS = (0, 1, 2)
SHIFTS = {
    "cctv": "Stealing>Gun Gun>Stealing Stealing>Fighting Stealing>RoadAccidents RoadAccidents>Gun "
    "Gun>Fighting RoadAccidents>Fighting Fighting>Stealing",
    "ucf-i3d": "Stealing>Robbery Robbery>Stealing Stealing>Explosion Explosion>Robbery "
    "Shoplifting>RoadAccidents Burglary>RoadAccidents RoadAccidents>Shoplifting Explosion>Burglary",
}
CLICKS = 10


class Study:
    def __init__(self, footage: Footage) -> None:
        self.footage = footage
        self.shipped = functools.cache(lambda d, s, label: before_shift(footage.setup(d, s), label))
        self.retrained = functools.cache(
            lambda d, s, label: retrained(footage.setup(d, s), label).auc(label).value
        )

    def cells(self, data: str) -> Iterator[tuple[SimulatedBox, str, str]]:
        for shift in SHIFTS[data].split():
            old, new = shift.split(">")
            for seed in SEEDS:
                yield self.shipped(data, seed, old).anew(), old, new

    def mean(self, data: str, measure: Callable[[SimulatedBox, str, str], object]) -> np.ndarray:
        return np.array([measure(*cell) for cell in self.cells(data)], float).mean(0).round(3)

    def shifts(self) -> None:
        for data in SHIFTS:
            for share in (0.5, 0.1, 0.02):
                rows, flops = [], []
                for box, old, new in self.cells(data):
                    updates = stream(box, old, new, share)
                    flops += [update.flops for update in updates]
                    rows.append([*aucs(box, old, new), self.retrained(data, box.setup.seed, new)])
                    if data == "cctv" and share == 0.5:
                        words = [u.gained_words for u in updates[DAYS_BEFORE:] if u.accepted]
                        print(f"    {old} to {new}, seed {box.setup.seed}:", *words[-1:])
                by_shift = np.reshape(rows, (-1, len(SEEDS), 4)).mean(1)
                print(f"{data} at {share}: static, adapted, change on the old class, retrained")
                for shift, row in zip(SHIFTS[data].split(), by_shift, strict=True):
                    print(f"  {shift}", row.round(3))
                gains = [row[1] - row[0] for row in rows]
                print("  mean", by_shift.mean(0).round(3), f"worst single run {min(gains):.3f}")
                print(f"  FLOPs: median {np.median(flops):.2g}, most {max(flops):.2g}", flush=True)

    def controls(self) -> None:
        def third_class(box: SimulatedBox, old: str, new: str, share: float) -> float | None:
            others = [g.mission for g in box.setup.graphs if g.mission not in (old, new)]
            stream(box, old, others[box.setup.seed % len(others)], share)
            return box.auc(new).value

        print("whole lexicon:", self.mean("cctv", lambda box, _, new: whole_lexicon_auc(box, new)))
        for share in (0.5, 0.1):
            measure = functools.partial(third_class, share=share)
            print(f"a third class at {share}:", self.mean("cctv", measure), flush=True)

    def ablation(self) -> None:
        def measure(box: SimulatedBox, old: str, new: str) -> list[float]:
            stream(box, old, new, 0.5)
            return aucs(box, old, new)

        for name, ablation in ABLATIONS.items():
            with ablation:
                print(name, self.mean("cctv", measure), flush=True)

    def clicks(self) -> None:
        def measure(box: SimulatedBox, old: str, new: str, share: float) -> list[float]:
            for day, trend in enumerate(days_of((old, new))):
                box.live(trend, share)
                if DAYS_BEFORE <= day < DAYS_BEFORE + CLICKS // 2:
                    review_two(box)
            return aucs(box, old, new)

        for share in (0.5, 0.1, 0.02):
            found = self.mean("cctv", functools.partial(measure, share=share))
            print(f"{CLICKS} clicks at {share}:", found, flush=True)

    def quiet(self) -> None:
        for label, seed in zip(("Stealing", "Robbery", "Burglary"), SEEDS, strict=True):
            quiet.quiet_year(self.shipped("ucf-i3d", seed, label).anew(), label)

    def scenes(self) -> None:
        quiet.continuous_site(self.footage, SEEDS)
        quiet.changed_scenes(self.footage, SEEDS)


def stream(box: SimulatedBox, old: str, new: str, share: float) -> list[Update]:
    return [box.live(trend, share) for trend in days_of((old, new))]


def aucs(box: SimulatedBox, old: str, new: str) -> list[float]:
    shipped = box.bundle.graph_state
    found = box.auc(new, shipped), box.auc(new), box.auc(old) - box.auc(old, shipped)
    return [np.nan if figure.value is None else figure.value for figure in found]


def review_two(box: SimulatedBox) -> None:
    """An operator who is never wrong judges the day's two highest clips that are new to them."""
    normal = {box.features(e).astype("f2").tobytes() for e in box.setup.of(NORMAL, "train", "val")}
    now_s, detector = box.day * box.setup.adapt.period_s, Detector(box.bundle, box.graph_state)
    seen = {s.features.tobytes() for s in box.segments if s.verdict is not None}
    today = recent_clips(box.segments, box.setup.adapt.model_copy(update={"lag": 1}), now_s)
    fresh = {key: clip for clip in today if (key := clip.features.tobytes()) not in seen}

    def peak(key: bytes) -> float:
        features = fresh[key].features.astype(np.float32)
        return detector.score_features(features, [len(features)]).overall.max()

    verdicts = {fresh[key].camera: key not in normal for key in sorted(fresh, key=peak)[-2:]}
    box.segments = [replace(s, verdict=verdicts.get(s.camera, s.verdict)) for s in box.segments]


if __name__ == "__main__":
    study = Study(Footage(*map(Path, sys.argv[1:3])))
    for part in sys.argv[3:] or ("shifts", "controls", "ablation", "clicks", "quiet", "scenes"):
        getattr(study, part)()
