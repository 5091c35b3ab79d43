"""The detection figures of docs/results.md: means of three seeds, with default settings.

python -m benchmarks.detection WORKSPACE DATA
"""

import sys
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.footage import Footage, graphs_of
from kgwatch.data.dataset import NORMAL, Example
from kgwatch.evaluation import metrics
from kgwatch.evaluation.report import score_examples
from kgwatch.evaluation.simulation.box import SimulatedBox
from kgwatch.inference.detector import Detector, Reading

SEEDS = (0, 1, 2)


def figures(box: SimulatedBox, examples: list[Example]) -> dict[str, metrics.Metric]:
    tested = [example for example in examples if example.video.split == "test"]
    scored = score_examples(box.bundle, tested)
    by_class = {c: metrics.detection_auc(tested, own, c) for c, own in scored.by_class.items()}
    return {
        "overall": metrics.detection_auc(tested, scored.overall),
        "within video": metrics.within_video_auc(tested, scored.overall),
        "mean class": metrics.mean_of(list(by_class.values())),
    } | (by_class if len(by_class) < 5 else {})


def removal_drops(box: SimulatedBox, examples: list[Example]) -> tuple[float, float]:
    """The mean fall in score without the concepts of the reason, and without random ones."""
    detector, random, drops = Detector(box.bundle), np.random.default_rng(0), []

    def score_without(reading: Reading, names: list[str]) -> float:
        mission, concepts = (
            box.bundle.missions.index(reading.mission),
            box.graph_state.concepts.copy(),
        )
        rows = [box.graph_state.row_of(mission, name) for name in names]
        concepts[rows], concepts[rows, -1] = 0, -100
        without = Detector(box.bundle, replace(box.graph_state, concepts=concepts))
        return without.score_features(reading.window, [len(reading.window)]).missions[-1, mission]

    for example in examples:
        if example.video.split == "test" and example.video.label != NORMAL:
            sequence = example.sequence
            readings = detector.steps(detector.camera(), sequence.times, sequence.features)
            peak = max(readings, key=lambda reading: reading.score)
            graph = box.graph_state.graphs[box.bundle.missions.index(peak.mission)]
            removed = detector.reason(peak), [str(random.choice(level)) for level in graph.levels]
            whole = score_without(peak, [])
            drops.append([whole - score_without(peak, names) for names in removed])
    reason, chance = np.mean(drops, axis=0)
    return reason, chance


def main(footage: Footage) -> None:
    found = defaultdict(list)
    missions = [graph.mission for graph in footage.setup("ucf-i3d").graphs]
    for seed in SEEDS:
        cctv, features = footage.setup("cctv", seed), footage.setup("ucf-i3d", seed)
        clips = list(cctv.examples)
        sources = {e.video.group.lower() for e in clips if e.video.split != "test"}
        shops = footage.setup("stores").examples
        stores = [e for e in shops if e.video.path.stem.lower() not in sources]
        whole = list(footage.setup("ucf-whole").examples)
        box = cctv.deploy_on(clips, cctv.graphs)
        ucf = cctv.deploy_on([e for e in clips if e.video.label != "Gun"], graphs_of(missions))
        runs = {
            "cctv": (box, clips),
            "cctv, only Normal clips": (
                cctv.deploy_on(cctv.of(NORMAL, "train", "val"), cctv.graphs),
                clips,
            ),
            "ucf-whole": (ucf, whole),
            "ucf-whole, with no view skipped": (ucf, footage.without_skipping("ucf-whole")),
            f"stores ({len(stores)} videos), cctv's missions": (box, stores),
            f"stores ({len(stores)} videos), UCF-Crime's missions": (ucf, stores),
            "ucf-i3d": (features.deploy_on(features.examples, features.graphs), features.examples),
        }
        for name, (model, examples) in runs.items():
            for kind, figure in figures(model, list(examples)).items():
                found[name, kind].append(figure)
        print(f"seed {seed}: fall in score without the reason, and without random concepts:")
        print(*np.round(removal_drops(box, clips), 3))
    for (name, kind), repeats in found.items():
        if (mean := metrics.mean_of(repeats)).value is not None:
            print(f"{name}, {kind}: {mean.value:.3f}", np.round(mean.interval() or (), 2))


if __name__ == "__main__":
    main(Footage(*map(Path, sys.argv[1:])))
