"""From the encoder's raw feature rows to the features that the graph takes."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Literal, Self

import numpy as np

from kgwatch.data.dataset import FeatureSequence
from kgwatch.inference.feature_spec import FeatureSpec
from kgwatch.video.motion import agitation, is_moving

type Method = Literal["grounded", "paper"]

CROP_SHARE = 0.8
"""Of the appearance. The full frame has the rest."""
AGITATION_RANGE = -0.5, 2.5
"""In standard deviations round a camera's usual. Stillness counts little against a concept."""
AGITATION_SCALE, EVERYDAY_SCALE = 1 / 4, 1 / 8
"""With these, neither of the two columns outweighs the appearance in a distance."""
BASELINE_S, PRIOR_S = 300.0, 10.0
"""A baseline's time constant, and how much footage its starting value counts as."""
_APPEARANCE_SCALE = 2.5  # two embeddings of ordinary footage then differ by about 1
_USUAL_AGITATION, _AGITATION_SPREAD = 2.8, 0.6
_LONGEST_STEP_S = 1.0


@dataclass
class CameraBaseline:
    """What is usual for one camera, as a causal running mean of its features."""

    mean: np.ndarray
    seen_s: np.ndarray
    """The footage behind each coordinate of the mean."""
    time_s: float = -math.inf

    def subtract(self, time_s: float, row: np.ndarray, counted: np.ndarray) -> np.ndarray:
        """The row's deviation from the mean. Only `counted` coordinates learn from it."""
        weight_s = counted * np.float32(min(abs(time_s - self.time_s), _LONGEST_STEP_S))
        deviation, self.time_s = row - self.mean, time_s
        self.seen_s = np.minimum(self.seen_s + weight_s, BASELINE_S - PRIOR_S)
        self.mean = self.mean + deviation * weight_s / (PRIOR_S + self.seen_s)
        return deviation


@dataclass(frozen=True)
class FeatureNormalizer:
    """For `paper` and for precomputed features: (appearance - centre) * scale."""

    spec: FeatureSpec
    method: Method
    centre: np.ndarray
    scale: np.ndarray

    @classmethod
    def fit(cls, spec: FeatureSpec, method: Method, normal: Iterable[FeatureSequence]) -> Self:
        """Each video counts alike, whatever its length. `paper` takes embeddings as they are."""
        if method == "paper":
            return cls(spec, method, np.zeros(spec.width, "f4"), np.ones(spec.width, "f4"))
        rows = (sequence.features.astype(np.float64) for sequence in normal)
        centre, square = np.mean([(own.mean(0), np.square(own).mean(0)) for own in rows], axis=0)
        length = max(np.sum(square - np.square(centre)), 1e-12) ** 0.5
        return cls(spec, method, centre.astype("f4"), np.full(spec.width, 1 / length, "f4"))

    def new_camera(self) -> CameraBaseline:
        return CameraBaseline(np.zeros_like(self.centre), np.zeros_like(self.centre))

    def normalize(self, camera: CameraBaseline, times: np.ndarray, raw: np.ndarray) -> np.ndarray:
        """(samples, width) features of one camera's next samples, which also move its baseline."""
        return (self._appearance(raw) - self.centre) * self.scale

    def of_sequence(self, sequence: FeatureSequence) -> np.ndarray:
        return self.normalize(self.new_camera(), sequence.times, sequence.features)

    def is_active(self, raw: np.ndarray) -> np.ndarray:
        """Whether anything moves in each sample. Precomputed features always count as active."""
        return is_moving(self.spec.split(raw)[2]) if self.spec.is_video else np.ones(len(raw), bool)

    def arrays(self) -> dict[str, np.ndarray]:
        return {name: value for name, value in vars(self).items() if isinstance(value, np.ndarray)}

    def _appearance(self, raw: np.ndarray, crop_share: float = 0.7) -> np.ndarray:
        if not self.spec.is_video:
            return raw
        crop, full_frame, _ = self.spec.split(raw)
        return crop_share * crop + (1 - crop_share) * full_frame

    def _less_baseline(
        self, camera: CameraBaseline, times: np.ndarray, rows: np.ndarray, counted: np.ndarray
    ) -> np.ndarray:
        for index, time_s in enumerate(times.tolist()):
            rows[index] = camera.subtract(time_s, rows[index], counted[index])
        return rows


@dataclass(frozen=True)
class VideoNormalizer(FeatureNormalizer):
    """For `grounded` on video: the appearance, the agitation, and the log-odds of everyday phrases.

    Nothing here is fitted to footage. Only the agitation is relative to the camera's baseline, so
    a danger that stays in view does not fade.
    """

    everyday: np.ndarray
    """(phrases, width): the direction of each everyday phrase, in logits."""

    @classmethod
    def with_phrases(cls, spec: FeatureSpec, everyday: np.ndarray) -> Self:
        centre = np.r_[np.zeros(spec.width), _USUAL_AGITATION, 0]
        extra = AGITATION_SCALE / _AGITATION_SPREAD, EVERYDAY_SCALE
        scale = np.r_[np.full(spec.width, _APPEARANCE_SCALE), extra]
        return cls(spec, "grounded", centre.astype("f4"), scale.astype("f4"), everyday)

    def normalize(self, camera: CameraBaseline, times: np.ndarray, raw: np.ndarray) -> np.ndarray:
        appearance = self._appearance(raw, CROP_SHARE)
        logits = appearance @ self.everyday.T
        top = logits.max(axis=1)
        everyday = top + np.log(np.exp(logits - top[:, None]).mean(axis=1))
        rows = np.column_stack([appearance, agitation(self.spec.split(raw)[2]), everyday])
        rows = (rows - self.centre) * self.scale
        # The usual is how things move when they do, or an idle camera would fear any walker.
        counted = np.outer(self.is_active(raw), np.arange(len(self.centre)) == self.spec.width)
        rows = self._less_baseline(camera, times, rows, counted)
        rows[:, -2] = rows[:, -2].clip(*np.multiply(AGITATION_RANGE, AGITATION_SCALE))
        return rows


class Format1Normalizer(FeatureNormalizer):
    """What the concepts of a format-1 `grounded` bundle were trained on: the appearance and every
    motion statistic, all relative to the camera's baseline."""

    def normalize(self, camera: CameraBaseline, times: np.ndarray, raw: np.ndarray) -> np.ndarray:
        width, motion = self.spec.width, self.spec.split(raw)[2]
        rows = (np.column_stack([self._appearance(raw), motion]) - self.centre) * self.scale
        limit = 2.5 / math.sqrt(motion.shape[1])
        rows[:, width:] = rows[:, width:].clip(-limit, limit)
        counted = (np.arange(len(self.centre)) < width) | self.is_active(raw)[:, None]
        return self._less_baseline(camera, times, rows, counted)


def read_normalizer(
    spec: FeatureSpec, method: Method, arrays: Mapping[str, np.ndarray]
) -> FeatureNormalizer:
    parts = spec, method, arrays["centre"], arrays["scale"]
    if method == "paper" or not spec.is_video:
        return FeatureNormalizer(*parts)
    if "everyday" in arrays:
        return VideoNormalizer(*parts, arrays["everyday"])
    return Format1Normalizer(*parts)
