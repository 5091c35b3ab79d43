"""A simulated edge box: a packaged bundle, the real adapter, and days of unlabelled video."""

import hashlib
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from kgwatch.adaptation.adapter import Adapter
from kgwatch.adaptation.changes import Update
from kgwatch.adaptation.segments import SEGMENT_SAMPLES, Segment
from kgwatch.adaptation.settings import AdaptSettings
from kgwatch.adaptation.words import Words, words_of
from kgwatch.data.dataset import NORMAL, Example
from kgwatch.data.labels import label_key
from kgwatch.errors import KgwatchError
from kgwatch.evaluation import metrics
from kgwatch.evaluation.simulation.paper_adapter import PaperAdapter
from kgwatch.graph.concepts import ConceptGraph
from kgwatch.inference.bundle import Bundle
from kgwatch.inference.detector import Detector
from kgwatch.inference.feature_spec import FeatureSpec
from kgwatch.inference.graph_state import GraphState
from kgwatch.inference.normalizer import Method
from kgwatch.inference.reference import RUN_SAMPLES
from kgwatch.training.encoders.text import TextEncoder
from kgwatch.training.loop import train
from kgwatch.training.package import write_bundle
from kgwatch.training.settings import TrainSettings
from kgwatch.training.trained import Trained

VIDEOS_A_DAY = 64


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

    def deploy(self, label: str, normal: Sequence[Example]) -> "SimulatedBox":
        """Train and package on one class. No other class's graph, clip or label enters."""
        graphs = [graph for graph in self.graphs if label_key(graph.mission) == label_key(label)]
        return self.deploy_on([*self.of(label, "train", "val"), *normal], graphs)

    def train_on(self, examples: Sequence[Example], graphs: Sequence[ConceptGraph]) -> Trained:
        return train(examples, graphs, self.spec, self.text, self.method, self.train, self.seed)

    def deploy_on(
        self, examples: Sequence[Example], graphs: Sequence[ConceptGraph]
    ) -> "SimulatedBox":
        trained = self.train_on(examples, graphs)
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
            write_bundle(trained, examples, None, Path(folder))
            return SimulatedBox(self, trained, Bundle.open(folder))


class SimulatedBox:
    def __init__(self, setup: Setup, trained: Trained, bundle: Bundle) -> None:
        self.setup, self.trained, self.bundle = setup, trained, bundle
        self.graph_state = bundle.graph_state
        self.threshold = bundle.threshold
        self.day = 0
        self.segments: list[Segment] = []
        self.cpu_s = 0.0
        """Spent on updates."""
        self.adapter: Adapter | PaperAdapter = (
            Adapter(bundle, setup.adapt)
            if bundle.adapts_on_edge
            else PaperAdapter(bundle, setup.adapt, trained, setup.text)
        )
        self._random = np.random.default_rng(setup.seed)
        self._features: dict[str, np.ndarray] = {}

    def anew(self, setup: Setup | None = None) -> "SimulatedBox":
        """The same bundle on a box that has seen nothing, perhaps with other settings."""
        return SimulatedBox(setup or self.setup, self.trained, self.bundle)

    def draw_day(
        self, anomalous: Sequence[Example], normal: Sequence[Example], share: float
    ) -> list[Example]:
        """Videos are drawn with replacement, each anomalous with probability `share`."""
        pools = [
            anomalous if draw < share else normal for draw in self._random.random(VIDEOS_A_DAY)
        ]
        return [pool[int(self._random.integers(len(pool)))] for pool in pools]

    def watch(self, videos: Sequence[Example], cameras: Sequence[str] = ()) -> None:
        """Let a day pass. `cameras` film the videos in turn, or else each has a new camera."""
        adapt, period_s = self.setup.adapt, self.setup.adapt.period_s
        self.day += 1
        oldest_s = self.day * period_s - (adapt.past_s if cameras else adapt.memory_s)
        self.segments = [segment for segment in self.segments if segment.time_s > oldest_s]
        for number, example in enumerate(videos, 1):
            time_s = (self.day - 1 + number / len(videos)) * period_s
            features = self.features(example)
            first = self._random.integers(max(1, len(features) - RUN_SAMPLES + 1))
            run = features[first : first + RUN_SAMPLES].astype(np.float16)
            camera = cameras[(number - 1) % len(cameras)] if cameras else f"{self.day}/{number}"
            self.segments += [
                Segment(camera, time_s, run[start : start + SEGMENT_SAMPLES])
                for start in range(0, len(run), SEGMENT_SAMPLES)
            ]

    def adapt(self) -> Update:
        started, now_s = time.process_time(), self.day * self.setup.adapt.period_s
        update = self.adapter.update(self.graph_state, self.segments, (), now_s)
        self.cpu_s += time.process_time() - started
        if update.accepted:
            self.graph_state = update.graph_state
            quantile = 1 - self.bundle.false_alarm_share
            self.threshold = float(np.quantile(update.normal_scores, quantile))
        return update

    def live(self, trend: str, share: float) -> Update:
        """Stream a day of one class among the normal video that the bundle lacks, then adapt."""
        was_trained = label_key(trend) in map(label_key, self.bundle.missions)
        # A trained class's validation videos belong to the guard.
        anomalous = self.setup.of(trend, *(("train",) if was_trained else ("train", "val")))
        self.watch(self.draw_day(anomalous, self._streamed_normal, share))
        return self.adapt()

    @cached_property
    def _streamed_normal(self) -> list[Example]:
        return self.setup.normal_halves()[1]

    def words(self) -> Words:
        if isinstance(self.adapter, PaperAdapter):
            return self.adapter.words(self.graph_state)
        return words_of(self.bundle, self.graph_state, self.setup.adapt.metric)

    def features(self, example: Example) -> np.ndarray:
        if example.video.name not in self._features:
            self._features[example.video.name] = self.bundle.normalizer.of_sequence(
                example.sequence
            )
        return self._features[example.video.name]

    def scores(self, examples: Sequence[Example], graph_state: GraphState) -> list[np.ndarray]:
        features = [self.features(example) for example in examples]
        lengths = [len(own) for own in features]
        scores = Detector(self.bundle, graph_state).score_features(
            np.concatenate(features), lengths
        )
        return np.split(scores.overall, np.cumsum(lengths)[:-1])

    def auc(self, label: str, graph_state: GraphState | None = None) -> metrics.Metric:
        """Of the overall score on the test split: one class against Normal."""
        examples = [*self.setup.of(label, "test"), *self.setup.of(NORMAL, "test")]
        return metrics.detection_auc(
            examples, self.scores(examples, graph_state or self.graph_state)
        )
