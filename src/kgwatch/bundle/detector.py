"""Scoring feature rows with a bundle: sample by sample for a camera, or a whole track at once."""

import io
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from kgwatch.bundle.bundle import Bundle
from kgwatch.bundle.knowledge import Knowledge
from kgwatch.bundle.reasons import concept_path
from kgwatch.data.dataset import Track
from kgwatch.model.layout import causal_windows
from kgwatch.model.sight import CameraNormal

Forward = Callable[..., np.ndarray]
_SAMPLES_AT_ONCE, _SAMPLES_STEP = 512, 64


@dataclass
class CameraState:
    normal: CameraNormal
    recent: np.ndarray
    """The sights before the next one, as many as a window can hold."""

    def to_bytes(self) -> bytes:
        content = io.BytesIO()
        np.savez(content, mean=self.normal.mean, seen_s=self.normal.seen_s)
        return content.getvalue()

    @classmethod
    def from_bytes(cls, body: bytes) -> "CameraState":
        """The camera's normal outlasts a restart. Its last few seconds do not."""
        with np.load(io.BytesIO(body)) as kept:
            mean = kept["mean"]
            return cls(CameraNormal(mean, kept["seen_s"]), mean[None][:0])


@dataclass(frozen=True)
class Reading:
    time_s: float
    score: float
    """The probability of any anomaly."""
    mission: str
    """The mission with the highest score."""
    mission_scores: np.ndarray
    window: np.ndarray
    """The sights behind the score, this sample's last."""
    knowledge: Knowledge

    @property
    def sight(self) -> np.ndarray:
        return self.window[-1]


@dataclass(frozen=True)
class Scores:
    overall: np.ndarray
    missions: np.ndarray
    """(samples, missions)."""


def run_logits(
    forward: Forward, window: int, knowledge: Knowledge, sights: np.ndarray, lengths: Sequence[int]
) -> np.ndarray:
    """(samples, 1 + missions) for runs of sights that lie end to end."""
    windows = causal_windows(lengths, window)
    logits = [np.zeros((0, 1 + len(knowledge.graphs)), np.float32)]
    for start in range(0, len(sights), _SAMPLES_AT_ONCE):
        rows = windows[start : start + _SAMPLES_AT_ONCE]
        first = rows[0, 0]
        needed = sights[first : start + len(rows)]
        # OpenVINO keeps most of a megabyte for every shape that it meets, so it meets few.
        count = len(rows)
        size = count + -count % _SAMPLES_STEP
        needed = np.pad(needed, ((0, size + window - len(needed)), (0, 0)))
        rows = np.pad(rows - first, ((0, size - count), (0, 0)))
        logits.append(forward(needed, rows, knowledge.concepts, knowledge.wiring)[:count])
    return np.concatenate(logits)


def overall_logit(logits: np.ndarray) -> np.ndarray:
    return np.logaddexp.reduce(logits[:, 1:], axis=1, dtype=np.float64) - logits[:, 0]


def probability(logit: np.ndarray) -> np.ndarray:
    return np.exp(-np.logaddexp(0, -logit, dtype=np.float64))


class Detector:
    """Assign to `knowledge` to swap in an adapted graph: a reading never mixes two."""

    def __init__(self, bundle: Bundle, knowledge: Knowledge | None = None) -> None:
        self.bundle = bundle
        self.knowledge = knowledge or bundle.knowledge

    def camera(self) -> CameraState:
        normal = self.bundle.optics.new_camera()
        return CameraState(normal, normal.mean[None][:0])

    def step(
        self, camera: CameraState, time_s: float, features: np.ndarray, event_open: bool = False
    ) -> Reading:
        return self.steps(camera, np.array([time_s]), features[None], event_open)[0]

    def steps(
        self, camera: CameraState, times: np.ndarray, features: np.ndarray, event_open: bool = False
    ) -> list[Reading]:
        """Score a camera's next samples. How they are batched makes no difference."""
        bundle, knowledge, known = self.bundle, self.knowledge, len(camera.recent)
        new = bundle.optics.look(camera.normal, times, features, event_open)
        sights = np.concatenate([camera.recent, new])
        camera.recent = sights[1 - bundle.window :]
        windows = causal_windows([len(sights)], bundle.window)[known:]
        scores = self._scores(bundle.forward(sights, windows, knowledge.concepts, knowledge.wiring))
        return [
            Reading(time_s, score, bundle.missions[own.argmax()], own, sights[rows], knowledge)
            for time_s, score, own, rows in zip(
                times.tolist(), scores.overall.tolist(), scores.missions, windows, strict=True
            )
        ]

    def score_track(self, track: Track) -> Scores:
        return self.score_sights(self.bundle.optics.sights(track), [len(track.times)])

    def score_sights(self, sights: np.ndarray, lengths: Sequence[int]) -> Scores:
        bundle = self.bundle
        return self._scores(
            run_logits(bundle.forward, bundle.window, self.knowledge, sights, lengths)
        )

    def reason(self, reading: Reading) -> list[str]:
        """The path of concepts that carried a reading's score, first level first."""
        mission = self.bundle.missions.index(reading.mission)
        return concept_path(self.bundle, reading.knowledge, mission, reading.window)

    def _scores(self, logits: np.ndarray) -> Scores:
        overall = probability(overall_logit(logits))
        if self.bundle.method == "paper":
            total = np.logaddexp.reduce(logits, axis=1, keepdims=True, dtype=np.float64)
            return Scores(overall, np.exp(logits[:, 1:] - total))
        # Against Normal alone, so that a similar mission does not take the score away.
        return Scores(overall, probability(logits[:, 1:] - logits[:, :1]))
