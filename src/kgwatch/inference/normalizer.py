"""From the encoder's raw feature rows to the graph's input: features relative to what is normal."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from kgwatch.data.dataset import FeatureSequence
from kgwatch.inference.feature_spec import FeatureSpec
from kgwatch.video.motion import STATISTICS

Method = Literal["grounded", "paper"]

CROP_SHARE = 0.7
MOTION_WEIGHT = 1.0
"""The typical length of a feature row's motion part, where its appearance part has length 1."""
MOTION_LIMIT = 2.5
"""In standard deviations. An empty scene lies far outside any training set's motion."""
BASELINE_S = 300.0
"""What a camera shows for this long, without a break, has mostly become its normal."""
PRIOR_S = 10.0
"""A new camera starts from the training set's normal, which counts as this much footage."""
FROZEN_S = 300.0
"""The longest time for which an open event keeps a camera's normal from moving."""
_LONGEST_STEP_S = 1.0
_ACTIVE = math.log1p(2)  # two moving cells


@dataclass
class CameraBaseline:
    """One camera's usual feature row, as a causal running mean."""

    mean: np.ndarray
    seen_s: np.ndarray
    """The footage behind each coordinate of the mean."""
    frozen_s: float = 0.0
    time_s: float = -math.inf

    def subtract(
        self, time_s: float, feature_row: np.ndarray, counted: np.ndarray, event_open: bool
    ) -> np.ndarray:
        """The feature row's deviation from normal. Only `counted` coordinates learn from it."""
        step_s = min(abs(time_s - self.time_s), _LONGEST_STEP_S)
        self.time_s = time_s
        self.frozen_s = self.frozen_s + step_s if event_open else 0.0
        deviation = feature_row - self.mean
        if not 0 < self.frozen_s <= FROZEN_S:
            weight_s = counted * np.float32(step_s)
            self.seen_s = np.minimum(self.seen_s + weight_s, BASELINE_S - PRIOR_S)
            self.mean = self.mean + deviation * weight_s / (PRIOR_S + self.seen_s)
        return deviation


@dataclass(frozen=True)
class FeatureNormalizer:
    """The training set's normal, and how features are scaled round it."""

    spec: FeatureSpec
    method: Method
    centre: np.ndarray
    scale: np.ndarray

    @classmethod
    def fit(
        cls, spec: FeatureSpec, method: Method, normal: Sequence[FeatureSequence]
    ) -> "FeatureNormalizer":
        """Each video counts alike, whatever its length. `paper` takes embeddings as they are."""
        rows = [_blend(spec, method, sequence.features) for sequence in normal]
        centre = np.mean([own.mean(0) for own in rows], axis=0)
        if method == "paper":
            return cls(spec, method, np.zeros_like(centre), np.ones_like(centre))
        variance = np.mean([np.square(own - centre).mean(0) for own in rows], axis=0)
        appearance, motion = np.split(variance, [spec.width])
        # The floors are for normal footage in which next to nothing varies.
        floor = 0.05 if spec.is_video else 1e-12
        scale = np.r_[
            np.full(spec.width, max(appearance.sum(), floor) ** -0.5),
            MOTION_WEIGHT / np.sqrt(len(motion) * np.maximum(motion, 0.01)),
        ]
        return cls(spec, method, centre, scale.astype(np.float32))

    def new_camera(self) -> CameraBaseline:
        return CameraBaseline(np.zeros_like(self.centre), np.zeros_like(self.centre))

    def normalize(
        self,
        camera: CameraBaseline,
        times: np.ndarray,
        raw: np.ndarray,
        event_open: bool = False,
    ) -> np.ndarray:
        """(samples, width) features of one camera's next samples, which also move its normal."""
        features = (_blend(self.spec, self.method, raw) - self.centre) * self.scale
        if self.method == "paper" or not self.spec.is_video:
            # Precomputed features are spread over a video of any length, not sampled in real time.
            return features
        is_appearance = np.arange(features.shape[1]) < self.spec.width
        limit = MOTION_LIMIT * MOTION_WEIGHT / math.sqrt(self.spec.motion_width)
        features[:, ~is_appearance] = features[:, ~is_appearance].clip(-limit, limit)
        # Normal motion is how things move when they do, or an idle camera would fear any walker.
        is_active = self.spec.split(raw)[2][:, STATISTICS.index("moving area")] > _ACTIVE
        for index, time_s in enumerate(times.tolist()):
            counted = is_appearance | is_active[index]
            features[index] = camera.subtract(time_s, features[index], counted, event_open)
        return features

    def of_sequence(self, sequence: FeatureSequence) -> np.ndarray:
        return self.normalize(self.new_camera(), sequence.times, sequence.features)


def _blend(spec: FeatureSpec, method: Method, raw: np.ndarray) -> np.ndarray:
    if not spec.is_video:
        return raw
    crop, scene, motion = spec.split(raw)
    appearance = CROP_SHARE * crop + (1 - CROP_SHARE) * scene
    return appearance if method == "paper" else np.concatenate([appearance, motion], axis=1)
