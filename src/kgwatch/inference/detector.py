"""Scoring feature rows with a bundle, and tracing a score to the concepts that carried it."""

import io
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from kgwatch.data.dataset import FeatureSequence
from kgwatch.inference.bundle import Bundle
from kgwatch.inference.graph_state import Forward, GraphState, causal_windows
from kgwatch.inference.normalizer import CameraBaseline

_SAMPLES_AT_ONCE, _SAMPLES_STEP = 512, 64


@dataclass
class CameraState:
    normal: CameraBaseline
    recent: np.ndarray
    """The features before the next one, as many as a window can hold."""

    def to_bytes(self) -> bytes:
        content = io.BytesIO()
        np.savez(content, mean=self.normal.mean, seen_s=self.normal.seen_s)
        return content.getvalue()

    @classmethod
    def from_bytes(cls, body: bytes) -> "CameraState":
        """The camera's normal outlasts a restart. Its last few seconds do not."""
        with np.load(io.BytesIO(body)) as kept:
            mean = kept["mean"]
            return cls(CameraBaseline(mean, kept["seen_s"]), mean[None][:0])


@dataclass(frozen=True)
class Reading:
    time_s: float
    score: float
    """The probability of any anomaly."""
    mission: str
    """The mission with the highest score."""
    mission_scores: np.ndarray
    window: np.ndarray
    """The features behind the score, this sample's last."""
    graph_state: GraphState

    @property
    def feature_row(self) -> np.ndarray:
        return self.window[-1]


@dataclass(frozen=True)
class Scores:
    overall: np.ndarray
    missions: np.ndarray
    """(samples, missions)."""


def run_logits(
    forward: Forward,
    window: int,
    graph_state: GraphState,
    features: np.ndarray,
    lengths: Sequence[int],
) -> np.ndarray:
    """(samples, 1 + missions) for runs of features that lie end to end."""
    windows = causal_windows(lengths, window)
    logits = [np.zeros((0, 1 + len(graph_state.missions)), np.float32)]
    for start in range(0, len(features), _SAMPLES_AT_ONCE):
        rows = windows[start : start + _SAMPLES_AT_ONCE]
        first = rows[0, 0]
        needed = features[first : start + len(rows)]
        # OpenVINO keeps most of a megabyte for every shape that it meets, so it meets few.
        count = len(rows)
        size = count + -count % _SAMPLES_STEP
        needed = np.pad(needed, ((0, size + window - len(needed)), (0, 0)))
        rows = np.pad(rows - first, ((0, size - count), (0, 0)))
        logits.append(graph_state.logits(forward, needed, rows)[:count])
    return np.concatenate(logits)


def overall_logit(logits: np.ndarray) -> np.ndarray:
    return np.logaddexp.reduce(logits[:, 1:], axis=1, dtype=np.float64) - logits[:, 0]


def probability(logit: np.ndarray) -> np.ndarray:
    return np.exp(-np.logaddexp(0, -logit, dtype=np.float64))


class Detector:
    """Assign to `graph_state` to swap in an adapted graph: a reading never mixes two."""

    def __init__(self, bundle: Bundle, graph_state: GraphState | None = None) -> None:
        self.bundle = bundle
        self.graph_state = graph_state or bundle.graph_state

    def camera(self) -> CameraState:
        normal = self.bundle.normalizer.new_camera()
        return CameraState(normal, normal.mean[None][:0])

    def step(
        self, camera: CameraState, time_s: float, raw: np.ndarray, event_open: bool = False
    ) -> Reading:
        return self.steps(camera, np.array([time_s]), raw[None], event_open)[0]

    def steps(
        self, camera: CameraState, times: np.ndarray, raw: np.ndarray, event_open: bool = False
    ) -> list[Reading]:
        """Score a camera's next samples. How they are batched makes no difference."""
        bundle, graph_state, known = self.bundle, self.graph_state, len(camera.recent)
        new = bundle.normalizer.normalize(camera.normal, times, raw, event_open)
        features = np.concatenate([camera.recent, new])
        camera.recent = features[1 - bundle.window :]
        windows = causal_windows([len(features)], bundle.window)[known:]
        scores = self._scores(graph_state.logits(bundle.forward, features, windows))
        missions = graph_state.missions
        return [
            Reading(time_s, score, missions[own.argmax()], own, features[rows], graph_state)
            for time_s, score, own, rows in zip(
                times.tolist(), scores.overall.tolist(), scores.missions, windows, strict=True
            )
        ]

    def score_sequence(self, sequence: FeatureSequence) -> Scores:
        return self.score_features(
            self.bundle.normalizer.of_sequence(sequence), [len(sequence.times)]
        )

    def score_features(self, features: np.ndarray, lengths: Sequence[int]) -> Scores:
        bundle = self.bundle
        return self._scores(
            run_logits(bundle.forward, bundle.window, self.graph_state, features, lengths)
        )

    def reason(self, reading: Reading) -> list[str]:
        """The path of concepts that carried a reading's score, first level first."""
        graph_state = reading.graph_state
        if trend := graph_state.trend_behind(self.bundle.forward, reading.window, reading.mission):
            return list(trend.path)
        mission = self.bundle.missions.index(reading.mission)
        return concept_path(self.bundle, graph_state, mission, reading.window)

    def _scores(self, logits: np.ndarray) -> Scores:
        overall = probability(overall_logit(logits))
        if self.bundle.method == "paper":
            total = np.logaddexp.reduce(logits, axis=1, keepdims=True, dtype=np.float64)
            return Scores(overall, np.exp(logits[:, 1:] - total))
        # Against Normal alone, so that a similar mission does not take the score away.
        return Scores(overall, probability(logits[:, 1:] - logits[:, :1]))


def concept_path(
    bundle: Bundle, graph_state: GraphState, mission: int, window: np.ndarray
) -> list[str]:
    """The connected path whose concepts bear the most of a mission's score for one window."""
    graph = graph_state.graphs[mission]
    shares = dict(zip(graph.concepts, _shares(bundle, graph_state, mission, window), strict=True))
    best: dict[str, tuple[float, list[str]]] = {}
    for name in graph.concepts:
        total, path = max((best[parent] for parent in graph.parents_of(name)), default=(0.0, []))
        best[name] = total + shares[name], [*path, name]
    return max(best[name] for name in graph.levels[-1])[1]


def _shares(
    bundle: Bundle, graph_state: GraphState, mission: int, window: np.ndarray
) -> np.ndarray:
    rows, windows = graph_state.layout.rows[mission], np.arange(len(window))[None]
    if bundle.adapts_on_edge:
        # The gradient in a concept's bias is the share of all paths' odds that passes through it.
        gradients = np.eye(1 + len(graph_state.graphs))[None, 1 + mission]
        return bundle.gradient(window, windows, graph_state, gradients)[rows, -1]

    def margin_without(row: int) -> float:
        concepts = graph_state.concepts.copy()
        concepts[row] = 0
        logits = bundle.forward(window, windows, concepts, graph_state.edge_weights)[0]
        return logits[1 + mission] - logits[0]

    return -np.array([margin_without(row) for row in range(rows.start, rows.stop)])
