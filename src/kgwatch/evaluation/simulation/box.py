"""A simulated site: a packaged bundle, and the box's own collector and rule on days of video."""

import hashlib
import itertools
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np

from kgwatch.adaptation.adapter import make_rule
from kgwatch.adaptation.changes import Rule, Update
from kgwatch.adaptation.collector import Collector
from kgwatch.adaptation.segments import Memory, Segment
from kgwatch.adaptation.settings import AdaptSettings
from kgwatch.adaptation.words import Words, words_of
from kgwatch.data.dataset import NORMAL, Example
from kgwatch.data.labels import label_key
from kgwatch.errors import KgwatchError
from kgwatch.evaluation import metrics
from kgwatch.evaluation.events import event_figures
from kgwatch.evaluation.report import score_examples
from kgwatch.evaluation.simulation.paper_adapter import PaperAdapter
from kgwatch.graph.concepts import ConceptGraph
from kgwatch.inference.bundle import Bundle
from kgwatch.inference.detector import Detector, overall_logit, run_logits
from kgwatch.inference.feature_spec import FeatureSpec
from kgwatch.inference.graph_state import GraphState
from kgwatch.inference.normalizer import Method
from kgwatch.training.encoders.text import TextEncoder
from kgwatch.training.loop import train
from kgwatch.training.package import write_bundle
from kgwatch.training.settings import TrainSettings
from kgwatch.training.trained import Trained

VIDEOS_A_DAY = 64
STREAMED_SAMPLES = 1200
"""Of a longer video, the box is shown the middle ten minutes."""
_CACHED_BYTES = 300e6
PAST_DAYS = 7
"""The cameras have shown the bundle's own normal video for this long before a stream begins."""


@dataclass(frozen=True)
class Setup:
    """The data and settings of an experiment."""

    examples: Sequence[Example]
    graphs: Sequence[ConceptGraph]
    spec: FeatureSpec
    text: TextEncoder | None
    method: Method
    train: TrainSettings
    adapt: AdaptSettings
    seed: int
    verdicts_per_day: int = 0

    def of(self, label: str, *splits: str) -> list[Example]:
        return [e for e in self.examples if e.video.label == label and e.video.split in splits]

    def normal_halves(self) -> tuple[list[Example], list[Example]]:
        """Every other normal group of each split goes to the bundle, the rest to the stream."""

        def order(group: str) -> bytes:
            return hashlib.sha256(f"{self.seed} {group}".encode()).digest()

        kept: set[str] = set()
        for split in ("train", "val"):
            kept.update(sorted({e.video.group for e in self.of(NORMAL, split)}, key=order)[::2])
        normal = self.of(NORMAL, "train", "val")
        streamed = [example for example in normal if example.video.group not in kept]
        if not streamed:
            raise KgwatchError("a simulation needs at least two groups of Normal training video")
        return [example for example in normal if example.video.group in kept], streamed

    def deploy(self, label: str, normal: Sequence[Example]) -> SimulatedBox:
        """Train and package on one class. No other class's graph, clip or label enters."""
        graphs = [graph for graph in self.graphs if label_key(graph.mission) == label_key(label)]
        return self.deploy_on([*self.of(label, "train", "val"), *normal], graphs)

    def train_on(self, examples: Sequence[Example], graphs: Sequence[ConceptGraph]) -> Trained:
        return train(examples, graphs, self.spec, self.text, self.method, self.train, self.seed)

    def deploy_on(
        self, examples: Sequence[Example], graphs: Sequence[ConceptGraph]
    ) -> SimulatedBox:
        trained = self.train_on(examples, graphs)
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
            write_bundle(trained, examples, None, Path(folder))
            return SimulatedBox(self, trained, Bundle.open(folder))


class VideoCache:
    """What a bundle makes of each video, for all the simulated boxes that run it."""

    def __init__(self, bundle: Bundle) -> None:
        self._bundle = bundle
        self._features: dict[str, np.ndarray] = {}
        self._logits: dict[str, list[float]] = {}
        self._bytes = 0

    def features(self, example: Example) -> np.ndarray:
        if (features := self._features.get(example.video.name)) is None:
            features = self._bundle.normalizer.of_sequence(example.sequence)
            if self._bytes + features.nbytes <= _CACHED_BYTES:
                self._features[example.video.name] = features
                self._bytes += features.nbytes
        return features

    def streamed(self, example: Example) -> Iterator[tuple[np.ndarray, float]]:
        """Each sample that a box is shown, with its logit by the bundle's own graph."""
        bundle, rows = self._bundle, self.features(example)
        rows = rows[max(0, len(rows) - STREAMED_SAMPLES) // 2 :][:STREAMED_SAMPLES]
        if (name := example.video.name) not in self._logits:
            own = run_logits(bundle.forward, bundle.window, bundle.graph_state, rows, [len(rows)])
            self._logits[name] = overall_logit(own).tolist()
        return zip(rows, self._logits[name], strict=True)


class SimulatedBox:
    """Each site of the data is a camera. Its operator answers the box's questions, and no more."""

    def __init__(self, setup: Setup, trained: Trained, bundle: Bundle) -> None:
        self.setup, self.trained, self.bundle = setup, trained, bundle
        self.graph_state = bundle.graph_state
        self.day = 0
        self.memory = Memory(0.0, [], [], [])
        self._collectors: dict[str, Collector] = {}
        self.labels: dict[str, str] = {}
        """Of each moment, by its id."""
        self._random = np.random.default_rng(setup.seed)
        self.videos = VideoCache(bundle)

    @cached_property
    def rule(self) -> Rule:
        setup = self.setup
        questions = max(setup.adapt.questions, setup.verdicts_per_day)
        settings = setup.adapt.model_copy(update={"questions": questions})
        if self.bundle.adapts_on_edge or settings.rule:
            return make_rule(self.bundle, settings)
        return PaperAdapter(self.bundle, settings, self.trained, setup.text)

    def anew(self, setup: Setup | None = None) -> SimulatedBox:
        """The same bundle on a box that has seen nothing, perhaps with other settings."""
        box = SimulatedBox(setup or self.setup, self.trained, self.bundle)
        box.videos = self.videos
        return box

    def draw_day(
        self, anomalous: Sequence[Example], normal: Sequence[Example], share: float
    ) -> list[Example]:
        """Videos are drawn with replacement, each anomalous with probability `share`."""
        pools = [
            anomalous if draw < share else normal for draw in self._random.random(VIDEOS_A_DAY)
        ]
        return [pool[int(self._random.integers(len(pool)))] for pool in pools]

    def watch(self, videos: Sequence[Example]) -> None:
        """Let a day pass, with the videos spread evenly over it."""
        adapt, start_s = self.setup.adapt, self.memory.now_s
        cameras = len({example.video.site for example in self.setup.examples})
        for number, example in enumerate(videos):
            site, keep = example.video.site, partial(self._keep, example.video.label)
            collector = self._collectors.setdefault(site, Collector(site, cameras, adapt))
            time_s = start_s + (number + 0.5) / len(videos) * adapt.period_s
            for row, logit in self.videos.streamed(example):
                collector.add(time_s, row, logit, True, keep)
            collector.interrupt()
        segments = [*self.memory.usual, *self.memory.moments]
        for collector in self._collectors.values():
            collector.end_slot()
            segments += collector.take()
        now_s = start_s + adapt.period_s
        kept = [segment for segment in segments if segment.time_s > now_s - adapt.memory_s]
        self.memory = Memory.of(now_s, kept, self.memory.reviewed, self.memory.undone)

    def adapt(self) -> Update:
        update = self.rule.update(self.graph_state, self.memory)
        if update.accepted:
            self.graph_state = update.graph_state
        moments = {moment.id: moment for moment in self.memory.moments}
        answers = [
            replace(
                moments[asked], verdict=self.labels[asked] != NORMAL, mission=self.labels[asked]
            )
            for asked in update.questions[: self.setup.verdicts_per_day]
        ]
        self.memory = replace(self.memory, reviewed=[*self.memory.reviewed, *answers])
        return update

    def live(self, trend: str, share: float) -> Update:
        """Stream a day of one class among the normal video that the bundle lacks, then adapt."""
        known, streamed = self._normal_halves
        if not self.memory.now_s:
            past = itertools.cycle(known[n] for n in self._random.permutation(len(known)))
            for _ in range(PAST_DAYS):
                self.watch(list(itertools.islice(past, VIDEOS_A_DAY)))
        was_trained = label_key(trend) in map(label_key, self.bundle.missions)
        # A trained class's validation videos belong to the guard.
        anomalous = self.setup.of(trend, *(("train",) if was_trained else ("train", "val")))
        self.day += 1
        self.watch(self.draw_day(anomalous, streamed, share))
        return self.adapt()

    @cached_property
    def _normal_halves(self) -> tuple[list[Example], list[Example]]:
        return self.setup.normal_halves()

    def _keep(self, label: str, _: Segment) -> str:
        self.labels[event := str(len(self.labels))] = label
        return event

    def words(self) -> Words:
        if isinstance(self.rule, PaperAdapter):
            return self.rule.words(self.graph_state)
        return words_of(self.bundle, self.graph_state, self.setup.adapt.metric)

    def scores(self, examples: Sequence[Example], graph_state: GraphState) -> list[np.ndarray]:
        detector, features = Detector(self.bundle, graph_state), map(self.videos.features, examples)
        return [detector.score_features(own, [len(own)]).overall for own in features]

    def tested(self, label: str) -> list[Example]:
        return [*self.setup.of(label, "test"), *self.setup.of(NORMAL, "test")]

    def auc(self, label: str, graph_state: GraphState | None = None) -> metrics.Metric:
        """Of the overall score on the test split: one class against Normal."""
        examples = self.tested(label)
        return metrics.detection_auc(
            examples, self.scores(examples, graph_state or self.graph_state)
        )

    def events(self, label: str, graph_state: GraphState | None = None) -> dict[str, Any]:
        """Incidents caught and false events on those videos, at the default alert rate."""
        scored = score_examples(self.bundle, self.tested(label), graph_state or self.graph_state)
        return event_figures(scored.examples, scored.events())
