"""Scoring feature rows with a bundle, and tracing a score to the concepts that carried it."""

import io
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from kgwatch.data.dataset import FeatureSequence
from kgwatch.inference.bundle import Bundle
from kgwatch.inference.graph_state import Forward, GraphState, causal_windows
from kgwatch.inference.normalizer import CameraBaseline
from kgwatch.inference.threshold import probability

_SAMPLES_AT_ONCE, _SAMPLES_STEP = 512, 64
_SURE_SHARE = 2 / 3
"""A mission is sure when it has this share of the odds of all missions."""


@dataclass
class CameraState:
    baseline: CameraBaseline
    recent: np.ndarray
    """The features before the next one, as many as a window can hold."""
    sensitivity: Mapping[str, float] = field(default_factory=dict)
    """By mission, a factor on its rate of false alerts. 0 turns it off."""
    latest: Reading | None = None

    def to_bytes(self) -> bytes:
        content = io.BytesIO()
        np.savez(content, mean=self.baseline.mean, seen_s=self.baseline.seen_s)
        return content.getvalue()

    @classmethod
    def from_bytes(cls, body: bytes) -> CameraState:
        """The camera's baseline outlasts a restart. Its last few seconds do not."""
        with np.load(io.BytesIO(body)) as kept:
            mean = kept["mean"]
            return cls(CameraBaseline(mean, kept["seen_s"]), mean[None][:0])


@dataclass(frozen=True)
class Reading:
    time_s: float
    score: float
    """The probability of any anomaly."""
    mission: str
    """The mission that fits best, by its own score and by the setting."""
    mission_scores: np.ndarray
    window: np.ndarray
    """The features behind the score, this sample's last."""
    graph_state: GraphState
    is_active: bool = True
    """Whether anything moves."""
    rival: str | None = None
    """The mission that fits second best, if the best is unsure."""
    alert: bool = False
    """Whether an event is open. `score_video` and `score_frames` set it."""

    @property
    def title(self) -> str:
        """The mission as an alert calls it."""
        title = self.graph_state.titles[self.graph_state.missions.index(self.mission)]
        return f"{title}, unsure: may be {self.rival}" if self.rival else title

    @property
    def feature_row(self) -> np.ndarray:
        return self.window[-1]


@dataclass(frozen=True)
class Scores:
    overall: np.ndarray
    missions: np.ndarray
    """(samples, missions)."""
    named: np.ndarray
    rival: np.ndarray
    """Mission numbers, as in `Reading`. No rival is -1."""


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


class Detector:
    """Assign to `graph_state` to swap in an adapted graph: a reading never mixes two."""

    def __init__(self, bundle: Bundle, graph_state: GraphState | None = None) -> None:
        self.bundle = bundle
        self.graph_state = graph_state or bundle.graph_state

    def camera(self) -> CameraState:
        baseline = self.bundle.normalizer.new_camera()
        return CameraState(baseline, baseline.mean[None][:0])

    def step(self, camera: CameraState, time_s: float, raw: np.ndarray) -> Reading:
        """Score a camera's next sample. A still picture keeps its score, which saves the work."""
        times, latest = np.array([time_s]), camera.latest
        features, windows = self._advance(camera, times, raw[None])
        is_repeat = latest is not None and np.array_equal(latest.window, features[windows[0]])
        if latest and is_repeat and latest.graph_state is self.graph_state:
            is_active = bool(self.bundle.normalizer.is_active(raw[None])[0])
            return replace(latest, time_s=time_s, is_active=is_active)
        camera.latest = self._readings(camera, times, raw[None], features, windows)[0]
        return camera.latest

    def steps(self, camera: CameraState, times: np.ndarray, raw: np.ndarray) -> list[Reading]:
        """Score a camera's next samples. How they are batched makes no difference."""
        return self._readings(camera, times, raw, *self._advance(camera, times, raw))

    def _advance(
        self, camera: CameraState, times: np.ndarray, raw: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The camera's recent features with the new ones, and the new samples' windows."""
        window, known = self.bundle.window, len(camera.recent)
        new = self.bundle.normalizer.normalize(camera.baseline, times, raw)
        features = np.concatenate([camera.recent, new])
        camera.recent = features[1 - window :]
        return features, causal_windows([len(features)], window)[known:]

    def _readings(
        self,
        camera: CameraState,
        times: np.ndarray,
        raw: np.ndarray,
        features: np.ndarray,
        windows: np.ndarray,
    ) -> list[Reading]:
        bundle, graph_state, new = self.bundle, self.graph_state, features[-len(raw) :]
        logits = graph_state.logits(bundle.forward, features, windows)
        missions = graph_state.missions
        if camera.sensitivity:
            with np.errstate(divide="ignore"):
                shifts = np.log([camera.sensitivity.get(mission, 1) for mission in missions])
            logits = logits + np.r_[0, shifts * bundle.scale.spread]
        scores, active = self._scores(logits, new), bundle.normalizer.is_active(raw).tolist()
        return [
            Reading(
                time_s,
                float(scores.overall[row]),
                missions[scores.named[row]],
                scores.missions[row],
                features[windows[row]],
                graph_state,
                active[row],
                None if scores.rival[row] < 0 else missions[scores.rival[row]],
            )
            for row, time_s in enumerate(times.tolist())
        ]

    def score_sequence(self, sequence: FeatureSequence) -> Scores:
        features = self.bundle.normalizer.of_sequence(sequence)
        return self.score_features(features, [len(features)])

    def score_features(self, features: np.ndarray, lengths: Sequence[int]) -> Scores:
        bundle = self.bundle
        logits = run_logits(bundle.forward, bundle.window, self.graph_state, features, lengths)
        return self._scores(logits, features)

    def reason(self, reading: Reading) -> list[str]:
        """The path of concepts that carried a reading's score, first level first."""
        graph_state = reading.graph_state
        if trend := graph_state.trend_behind(self.bundle.forward, reading.window, reading.mission):
            return list(trend.path)
        mission = self.bundle.missions.index(reading.mission)
        return concept_path(self.bundle, graph_state, mission, reading.window)

    def _scores(self, logits: np.ndarray, features: np.ndarray) -> Scores:
        # Concepts are blind to the setting, so that it raises no alert. It does help to name one.
        naming = logits[:, 1:].astype(np.float64)
        naming[:, : len(self.bundle.context)] += features @ self.bundle.context.T
        order = np.argsort(-naming, axis=1, kind="stable")
        is_sure = np.exp(naming.max(1) - np.logaddexp.reduce(naming, axis=1)) >= _SURE_SHARE
        rival = np.where(is_sure, -1, order[:, min(1, order.shape[1] - 1)])
        if self.bundle.method == "paper":
            own = np.exp(logits[:, 1:] - np.logaddexp.reduce(logits, axis=1, keepdims=True))
        else:  # Against Normal alone, so that a similar mission does not take the score away.
            own = probability(logits[:, 1:] - logits[:, :1])
        return Scores(probability(overall_logit(logits)), own.astype(float), order[:, 0], rival)


def concept_path(
    bundle: Bundle, graph_state: GraphState, mission: int, window: np.ndarray
) -> list[str]:
    """The connected path whose concepts are most in view in one window."""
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
    if bundle.method == "grounded":
        # By appearance alone: motion supports many concepts alike, and would always name the same.
        concepts, width = graph_state.concepts[rows], bundle.spec.width
        appearance = (window[-2:].mean(0) - bundle.usual_features)[:width]
        return concepts[:, :width] @ appearance + concepts[:, -1]

    def margin_without(row: int) -> float:
        concepts = graph_state.concepts.copy()
        concepts[row] = 0
        logits = bundle.forward(window, windows, concepts, graph_state.edge_weights)[0]
        return logits[1 + mission] - logits[0]

    return -np.array([margin_without(row) for row in range(rows.start, rows.stop)])
