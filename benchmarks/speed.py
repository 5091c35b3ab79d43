"""The figures of docs/speed.md, each a ratio of CPU time to a baseline in the same run.

python -m benchmarks.speed WORKSPACE DATA [video|commands|page|model|pipeline|scaling]...
"""

import csv
import functools
import os
import shutil
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import av
import numpy as np
import torch

from benchmarks import baselines
from benchmarks.footage import Footage
from benchmarks.page import time_page
from benchmarks.timing import Cost, command, cpu_of, report
from benchmarks.videos import idle, recode
from kgwatch.api import Bundle, Detector, score_video
from kgwatch.data.catalogue import read_catalogue
from kgwatch.evaluation.simulation.shifts import before_shift
from kgwatch.pipeline import paths
from kgwatch.pipeline.stage_graph import STAGES
from kgwatch.training.encoders.quantize import build_encoder
from kgwatch.training.loop import take_step
from kgwatch.training.objectives.base import Videos
from kgwatch.training.objectives.paper import PaperObjective
from kgwatch.training.settings import TrainSettings
from kgwatch.video.synthetic import Event, draw_video
from tests.training.literal import decide

KGWATCH, DVC = (Path(sys.executable).with_name(name) for name in ("kgwatch", "dvc"))
SIGLIP = "google/siglip-base-patch16-224"
METHODS = ("paper", "grounded")
_STAGES_DIRECTLY = """
from kgwatch.telemetry import switch_off_telemetry
switch_off_telemetry()
from kgwatch.pipeline.params import read_params
from kgwatch.pipeline.stage_graph import STAGES
for stage in STAGES:
    stage.run(read_params({})[0])
"""


class Speed:
    def __init__(self, footage: Footage, scratch: Path) -> None:
        self.footage, self.scratch = footage, scratch
        self.folder = paths.BUNDLE.resolve()
        self.bundle = Bundle.open(self.folder)
        self.whole = sorted((footage.data / "ucf-whole").glob("*.mp4"))
        self.int8 = baselines.int8_encoder(self.folder / "encoder", scratch)
        self.clip = draw_video(scratch / "clip.mp4", [Event("Walking")], 2)
        self.against(self.int8, self.clip)  # warms both up

    def baseline(self, embed: baselines.Embed, path: Path) -> float:
        return cpu_of(lambda: baselines.embed_two_a_second(path, embed))

    def against(self, embed: baselines.Embed, path: Path) -> tuple[float, float]:
        return self.baseline(embed, path), cpu_of(lambda: list(score_video(path, self.bundle)))

    def video(self) -> None:
        """Through the Python API, with both models loaded."""
        report("ucf-whole", [self.against(self.int8, path) for path in self.whole])
        walker = [Event("Walking", 30, 33)]
        quiet = [draw_video(self.scratch / f"{n}.mp4", walker, 60, scene=n) for n in range(2)]
        report("an idle camera", [self.against(self.int8, path) for path in quiet])
        report("an empty scene", [self.against(self.int8, idle(self.scratch, 120))])
        for codec in ("libx264", "libx265"):
            large = [recode(self.scratch, path, (1920, 1080), codec, 12) for path in self.whole[:2]]
            report(f"1080p, {codec}", [self.against(self.int8, path) for path in large])
        large = [recode(self.scratch, quiet[0], (1920, 1080), "libx264", 24)]
        report("an idle camera at 1080p", [self.against(self.int8, path) for path in large])
        build_encoder(SIGLIP, self.scratch / "siglip")
        siglip = baselines.int8_encoder(self.scratch / "siglip", self.scratch)
        report("ucf-whole, SigLIP", [self.against(siglip, path) for path in self.whole[1::8]])
        eager = baselines.eager_encoder(self.bundle.spec.name)
        short = [recode(self.scratch, path, (320, 240), "libx264", 12) for path in self.whole[:2]]
        report("eager float32 torch", [self.against(eager, path) for path in short])

    def commands(self) -> None:
        """Start-up is in these figures for kgwatch, and not for the baseline."""
        for cameras in (1, 8):
            firsts = self.whole[:cameras]
            short = (recode(self.scratch, path, (320, 240), "libx264", 8) for path in firsts)
            paths = list(short) if cameras > 1 else [self.whole[2]]
            baseline = sum(self.baseline(self.int8, path) for path in paths)
            state = "--state", self.scratch / f"state-{cameras}"
            for name, options in (("score", ()), ("watch", state)):
                cost = self.kgwatch(name, *paths, *options)
                report(f"{name}, {cameras} cameras", [(baseline, cost.cpu_s)])
        print("score, one 2 s clip:", self.kgwatch("score", self.clip))
        python = functools.partial(command, sys.executable, "-c", "pass")
        report("--help / Python", [(command(KGWATCH, "-h").cpu_s, python().cpu_s) for _ in "123"])
        command(DVC, "repro")
        pairs = [(command(DVC, "repro").cpu_s, command(DVC, "status").cpu_s) for _ in "123"]
        report("dvc repro with nothing to do / dvc status", pairs)

    def page(self) -> None:
        time_page(self.folder, self.scratch)

    def model(self) -> None:
        """The literal equations against both methods, on the encoder's embeddings."""
        torch.set_num_threads(1)
        cctv, features = self.footage.setup("cctv"), self.footage.setup("ucf-i3d")
        sequence = self.footage.setup("ucf-whole").examples[0].sequence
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
                live = functools.partial(
                    detector.step, detector.camera(), 0.0, sequence.features[0]
                )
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

        box = before_shift(cctv, "Stealing")
        for _ in range(15):
            box.live("Fighting", 0.5)
        for name, path in (("a busy", self.whole[0]), ("an idle", idle(self.scratch, 60))):
            readings = cpu_of(lambda path=path: list(score_video(path, self.bundle)))
            with av.open(path) as video:
                day = readings * 86_400 * av.time_base / video.duration
            report(f"an update / a day of {name} camera", [(box.cpu_s / 15, day)])

    def pipeline(self) -> None:
        """On cctv: a first run, and one with every embedding cached."""
        ways = {"flow": (KGWATCH, "run"), "direct": (sys.executable, "-c", _STAGES_DIRECTLY)}
        for start in ("first", "cached"):
            wall_s = {}
            for way, words in ways.items():
                folder = self.fresh_workspace(f"{start}-{way}", self.footage.data / "cctv")
                cache = f"{paths.CACHE_VARIABLE}={self.scratch / way}"
                wall_s[way] = command("env", cache, *words, cwd=folder).wall_s
            pair = wall_s["flow"], wall_s["direct"]
            report(f"kgwatch run / the stages called directly, {start}", [pair], "s wall")
        for stage in STAGES:
            print(f"  {stage.name}:", command(KGWATCH, stage.name, "--no-dvc", cwd=folder))

    def scaling(self) -> None:
        short, long = (
            self.kgwatch("score", idle(self.scratch, seconds)) for seconds in (360, 3600)
        )
        compare("an hour of video / six minutes", long, short)
        videos, costs = read_catalogue(self.footage.data / "cctv").videos, []
        for name, chosen in (("tenth", videos[::10]), ("all", videos)):
            manifest = self.scratch / f"{name}.csv"
            with manifest.open("w", newline="") as file:
                rows = [(v.path, v.label, v.split, v.group, v.site) for v in chosen]
                csv.writer(file).writerows([("path", "label", "split", "group", "site"), *rows])
            costs.append(command(KGWATCH, "package", cwd=self.fresh_workspace(name, manifest)))
        compare("all of cctv / a tenth, from cached embeddings to a bundle", costs[1], costs[0])

    def kgwatch(self, *arguments: object) -> Cost:
        return command(KGWATCH, *arguments, "--bundle", self.folder)

    def fresh_workspace(self, name: str, data: Path) -> Path:
        folder = self.scratch / name
        command(KGWATCH, "init", folder)
        shutil.copytree(paths.ENCODER, folder / paths.ENCODER, copy_function=shutil.copyfile)
        params = folder / paths.PARAMS
        params.write_text(params.read_text().replace("data: null", f"data: {data}", 1))
        return folder


def compare(name: str, large: Cost, small: Cost) -> None:
    report(name, [(large.cpu_s, small.cpu_s)])
    report("  its peak memory", [(large.peak_mb, small.peak_mb)], "MB")


if __name__ == "__main__":
    footage = Footage(*map(Path, sys.argv[1:3]))
    os.environ[paths.CACHE_VARIABLE] = str(paths.cache("").resolve())
    with tempfile.TemporaryDirectory() as scratch:
        speed = Speed(footage, Path(scratch))
        for part in sys.argv[3:] or ("video", "commands", "page", "model", "pipeline", "scaling"):
            getattr(speed, part)()
