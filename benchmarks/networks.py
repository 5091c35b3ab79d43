"""Both networks against the paper's equations written out literally, in CPU time.

python -m benchmarks.networks WORKSPACE DATA
"""

import functools
import itertools
import sys
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from benchmarks.footage import Footage
from benchmarks.timing import cpu_of, report
from kgwatch.api import Detector
from kgwatch.inference.detector import CameraState
from kgwatch.training.loop import take_step
from kgwatch.training.objectives.base import Videos
from kgwatch.training.objectives.paper import PaperObjective
from kgwatch.training.settings import TrainSettings
from rig.literal import decide

METHODS = ("paper", "grounded")


def step_on(detector: Detector, camera: CameraState, rows: Iterator[np.ndarray]) -> None:
    detector.step(camera, 0.0, next(rows))


def main(footage: Footage) -> None:
    torch.set_num_threads(1)
    cctv, features = footage.setup("cctv"), footage.setup("ucf-i3d")
    sequence = footage.setup("ucf-whole").examples[0].sequence
    kept = [example for example in cctv.examples if example.video.label != "Gun"]
    for graphs in (features.graphs[-2:-1], features.graphs):
        names = ["Normal", *(graph.mission for graph in graphs)]
        examples = [example for example in kept if example.video.label in names]
        brief = replace(cctv, train=TrainSettings(steps=2))
        boxes = {m: replace(brief, method=m).deploy_on(examples, graphs) for m in METHODS}
        paper = boxes["paper"].trained
        window = torch.from_numpy(paper.normalizer.of_sequence(sequence)[None, :30])
        literal = functools.partial(decide, paper.network, graphs, torch.tensor(paper.concepts))
        for method, box in boxes.items():
            detector = Detector(box.bundle)
            rows = itertools.cycle(sequence.features)  # A repeated one would not be scored again.
            live = functools.partial(step_on, detector, detector.camera(), rows)
            batch = functools.partial(detector.score_sequence, sequence)
            for name, work, count in (
                ("live", live, 1),
                ("a file", batch, len(sequence.times)),
            ):
                cpu_of(work, 40)
                with torch.no_grad():
                    slow = [cpu_of(functools.partial(literal, window)) for _ in range(3)]
                pairs = [(own, cpu_of(work, 50) / count) for own in slow]
                report(f"a frame, {len(graphs)} missions, {method}, {name}", pairs)

    paper = replace(features, method="paper", train=TrainSettings(steps=1))
    normalizer = paper.train_on(features.examples, graphs).normalizer
    videos = Videos.of(features.examples, names[1:], normalizer)
    objective = PaperObjective(graphs, videos, None, TrainSettings())
    batch = videos.features[: 128 * 30].view(128, 30, -1)

    def literal_step() -> None:
        scores = decide(objective.network.train(), graphs, objective.concepts(), batch)
        scores[:, 0].log().mean().backward()
        objective.optimiser.step()

    step = functools.partial(take_step, objective, 0, np.random.default_rng(0))
    report("a paper training step", [(cpu_of(literal_step), cpu_of(step, 10)) for _ in "123"])


if __name__ == "__main__":
    main(Footage(*map(Path, sys.argv[1:3])))
