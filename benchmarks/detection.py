"""The figures of docs/results.md, with default settings.

python -m benchmarks.detection WORKSPACE DATA [PART]...
"""

import sys
import tempfile
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import numpy as np

from benchmarks.footage import Footage, graphs_of
from kgwatch.data.dataset import NORMAL, Example
from kgwatch.evaluation import metrics
from kgwatch.evaluation.events import FoundEvent, Incident, VideoEvents, event_figures
from kgwatch.evaluation.report import OPERATING_RATES, score_examples
from kgwatch.inference.bundle import Bundle
from kgwatch.inference.detector import Detector
from kgwatch.inference.encoder import Encoder
from kgwatch.pipeline import paths
from kgwatch.pipeline.embedding_cache import encode_video
from kgwatch.training.package import write_bundle
from rig.filters import TROUBLE, filtered
from rig.streams import watch_files

FAMILIES = (
    ("Abuse", "Arrest", "Assault", "Fighting", "Shooting"),
    ("Arson", "Explosion"),
    ("Burglary", "Robbery", "Shoplifting", "Stealing", "Vandalism"),
    ("RoadAccidents",),
)
"""UCF-Crime's classes. A name from the right family counts as near."""
MISSIONS = sorted(mission for family in FAMILIES for mission in family)
TROUBLED_S = 16
PARTS = "events", "auc", "sites", "reasons", "skipping", "watch", "trouble"


class Detection:
    def __init__(self, footage: Footage, scratch: Path) -> None:
        self.footage, self.scratch, self.cctv = footage, scratch, footage.setup("cctv")
        self.clips = [e for e in self.cctv.examples if e.video.label != "Gun"]
        self.whole = list(footage.setup("ucf-whole").examples)
        self.continuous = self.whole + footage.quiet()

    def bundle(self, examples: Sequence[Example], missions: Sequence[str]) -> Bundle:
        return self.cctv.deploy_on(examples, graphs_of(list(missions))).bundle

    @cached_property
    def trained(self) -> Bundle:
        """UCF-Crime's 13 missions, of which cctv has clips for three."""
        folder = Path(tempfile.mkdtemp(dir=self.scratch))
        trained = self.cctv.train_on(self.clips, graphs_of(MISSIONS))
        write_bundle(trained, self.clips, paths.ENCODER, folder)
        return Bundle.open(folder)

    @cached_property
    def stores(self) -> list[Example]:
        sources = {e.video.group.lower() for e in self.clips if e.video.split != "test"}
        shops = self.footage.setup("stores").examples
        return [e for e in shops if e.video.path.stem.lower() not in sources]

    def events(self) -> None:
        for name, bundle in (("trained", self.trained), ("words", self.bundle([], MISSIONS))):
            for data, examples in (("ucf-whole, quiet", self.continuous), ("stores", self.stores)):
                scored = score_examples(bundle, examples)
                for rate in OPERATING_RATES:
                    tell(f"{data}, {name}, rate {rate}", examples, scored.events(rate))
        for family in FAMILIES:
            for mission in family:
                own = [e for e in self.continuous if e.video.label in (NORMAL, mission)]
                tell(
                    f"{mission} alone",
                    own,
                    score_examples(self.bundle([], [mission]), own).events(),
                )

    def skipping(self) -> None:
        """The mall is left out for its length. It comes nowhere near the threshold."""
        skipped = [e for e in self.continuous if "mall" not in e.video.name]
        for name, examples in (
            ("skipped", skipped),
            ("unskipped", self.footage.without_skipping(skipped)),
        ):
            scored = score_examples(self.trained, examples)
            for rate in (0.5, 1, 2, 3):
                tell(f"{name}, rate {rate}", examples, scored.events(rate))
            tell_aucs(f"ucf-whole, {name}", self.trained, examples[: len(self.whole)])

    def watch(self) -> None:
        """The same files through the command, each as a camera."""
        videos = [example.video.path for example in self.continuous]
        raised = watch_files(self.trained.folder, self.scratch / "state", videos).events
        fields, found = ("start_s", "end_s", "peak_s", "peak_score", "mission"), []
        for video in (example.video for example in self.continuous):
            own = [
                FoundEvent(*map(e.get, fields)) for e in raised if e["camera"] == video.path.stem
            ]
            incidents = [Incident(*s, [e for e in own if e.overlaps(*s)]) for s in video.intervals]
            found.append(VideoEvents(own, incidents))
        tell("ucf-whole, quiet, through watch", self.continuous, found)

    def auc(self) -> None:
        cctv, tested = self.cctv, [e for e in self.cctv.examples if e.video.split == "test"]
        for name, examples in (("trained", cctv.examples), ("words", [])):
            bundle = cctv.deploy_on(examples, cctv.graphs).bundle
            tell_aucs(f"cctv, {name}", bundle, tested)
            tell(f"cctv, {name}", tested, score_examples(bundle, tested).events())
        for name, bundle in (("trained", self.trained), ("words", self.bundle([], MISSIONS))):
            tell_aucs(f"ucf-whole, {name}", bundle, self.whole)
            tell_aucs(f"stores, {name}", bundle, self.stores)
        for seed in range(3):
            i3d = self.footage.setup("ucf-i3d", seed)
            tested = [example for example in i3d.examples if example.video.split == "test"]
            bundle = i3d.deploy_on(i3d.examples, i3d.graphs).bundle
            tell_aucs(f"ucf-i3d, seed {seed}", bundle, tested)
            tell(f"ucf-i3d, seed {seed}", tested, score_examples(bundle, tested).events())

    def sites(self) -> None:
        """One mission, trained on one kind of footage and tested on another, beside its words."""

        def as_training(examples: Sequence[Example], label: str) -> list[Example]:
            """Each video's samples outside its incidents become a normal video."""
            made = []
            for example in examples:
                video, outside = replace(example.video, split="train"), ~example.labelled_samples()
                if video.label != NORMAL:
                    made.append(Example(replace(video, label=label), example.sequence))
                kept = outside if video.label != NORMAL else ~outside
                times, rows = example.sequence.times[kept], example.sequence.features[kept]
                sequence = replace(example.sequence, times=times, features=rows)
                made.append(Example(replace(video, label=NORMAL, intervals=()), sequence))
            return made

        def clips_of(label: str, *splits: str) -> list[Example]:
            return [*self.cctv.of(label, *splits), *self.cctv.of(NORMAL, *splits)]

        def videos_of(label: str) -> list[Example]:
            return [e for e in self.continuous if e.video.label in (label, NORMAL)]

        for name, mission, training, tested in (
            *(
                (
                    "cctv to ucf-whole, quiet",
                    label,
                    clips_of(label, "train", "val"),
                    videos_of(label),
                )
                for label in ("Fighting", "RoadAccidents")
            ),
            ("cctv to stores", "Stealing", clips_of("Stealing", "train", "val"), self.stores),
            (
                "stores to cctv",
                "Stealing",
                as_training(self.stores, "Stealing"),
                clips_of("Stealing", "test"),
            ),
        ):
            for kind, examples in (("words", []), ("trained", training)):
                scored = score_examples(self.bundle(examples, [mission]), tested)
                auc = metrics.detection_auc(tested, scored.overall).value
                tell(f"{name}, {mission}, {kind}: AUC {auc:.3f}", tested, scored.events())

    def reasons(self) -> None:
        """How many different reasons the anomalous test clips get, and the commonest's share."""
        detector = Detector(self.cctv.deploy_on(self.cctv.examples, self.cctv.graphs).bundle)
        for graph in self.cctv.graphs:
            counts: Counter[tuple[str, ...]] = Counter()
            for sequence in (example.sequence for example in self.cctv.of(graph.mission, "test")):
                readings = detector.steps(detector.camera(), sequence.times, sequence.features)
                peak = max(readings, key=lambda reading: reading.score)
                counts[tuple(detector.reason(peak))] += 1
            print(graph.mission, counts.total(), "clips,", len(counts), counts.most_common(1))

    def trouble(self) -> None:
        """Each video's first incident with its lead-in, or the start of a normal one."""
        encoder = Encoder(paths.ENCODER)
        for name, filters in ({"none": []} | TROUBLE).items():
            examples = []
            for video in (example.video for example in self.continuous):
                from_s = max(0, video.intervals[0][0] - 4) if video.intervals else 0
                span = from_s, from_s + TROUBLED_S
                copy = filtered(video.path, self.scratch / "troubled.mp4", filters, span)
                intervals = tuple((a - from_s, b - from_s) for a, b in video.intervals[:1])
                examples.append(
                    Example(replace(video, intervals=intervals), encode_video(copy, encoder))
                )
            tell(name, examples, score_examples(self.trained, examples).events())


def tell(name: str, examples: Sequence[Example], found: Sequence[VideoEvents]) -> None:
    figures, near = event_figures(examples, found), 0
    for example, own in zip(examples, found, strict=True):
        for incident in (incident for incident in own.incidents if incident.events):
            pair = {max(incident.events, key=lambda e: e.peak_score).mission, example.video.label}
            near += len(pair) == 1 or any(pair <= set(family) for family in FAMILIES)
    false = {key: value and round(value, 2) for key, value in figures["false_alerts"].items()}
    print(f"{name}:", figures["incidents"] | {"right or near": near}, false, flush=True)


def tell_aucs(name: str, bundle: Bundle, tested: Sequence[Example]) -> None:
    scored = score_examples(bundle, tested)
    by_class = {c: metrics.detection_auc(tested, own, c) for c, own in scored.by_class.items()}
    figures = {
        "overall": metrics.detection_auc(tested, scored.overall),
        "within video": metrics.within_video_auc(tested, scored.overall),
        "mean class": metrics.mean_of(list(by_class.values())),
    } | (by_class if len(by_class) < 5 else {})
    for kind, figure in figures.items():
        if figure.value is not None:
            print(f"{name}, {kind}: {figure.value:.3f}", np.round(figure.interval() or (), 2))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        detection = Detection(Footage(*map(Path, sys.argv[1:3])), Path(folder))
        for part in sys.argv[3:] or PARTS:
            getattr(detection, part)()
