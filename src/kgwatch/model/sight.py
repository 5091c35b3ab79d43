"""From feature rows to sights: what the graph sees, relative to what is normal."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from kgwatch.data.dataset import Track
from kgwatch.encoders.space import Space
from kgwatch.model.settings import Method
from kgwatch.video.motion import STATISTICS

CROP_SHARE = 0.7
MOTION_WEIGHT = 1.0
"""The typical length of a sight's motion part, where its appearance part has length 1."""
MOTION_LIMIT = 2.5
"""In standard deviations. An empty scene lies far outside any training set's motion."""
HABIT_S = 300.0
"""What a camera shows for this long, without a break, has mostly become its normal."""
PRIOR_S = 10.0
"""A new camera starts from the training set's normal, which counts as this much footage."""
FROZEN_S = 300.0
"""The longest time for which an open event keeps a camera's normal from moving."""
_LONGEST_STEP_S = 1.0
_ACTIVE = math.log1p(2)  # two moving cells


@dataclass
class CameraNormal:
    """One camera's usual sight, as a causal running mean."""

    mean: np.ndarray
    seen_s: np.ndarray
    """The footage behind each coordinate of the mean."""
    frozen_s: float = 0.0
    time_s: float = -math.inf

    def subtract(
        self, time_s: float, sight: np.ndarray, counted: np.ndarray, event_open: bool
    ) -> np.ndarray:
        """The sight's deviation from normal. Only `counted` coordinates learn from it."""
        step_s = min(abs(time_s - self.time_s), _LONGEST_STEP_S)
        self.time_s = time_s
        self.frozen_s = self.frozen_s + step_s if event_open else 0.0
        deviation = sight - self.mean
        if not 0 < self.frozen_s <= FROZEN_S:
            weight_s = counted * np.float32(step_s)
            self.seen_s = np.minimum(self.seen_s + weight_s, HABIT_S - PRIOR_S)
            self.mean = self.mean + deviation * weight_s / (PRIOR_S + self.seen_s)
        return deviation


@dataclass(frozen=True)
class Optics:
    """The training set's normal, and how features are scaled round it."""

    space: Space
    method: Method
    centre: np.ndarray
    scale: np.ndarray

    @classmethod
    def fit(cls, space: Space, method: Method, normal: Sequence[Track]) -> "Optics":
        """Each video counts alike, whatever its length. `paper` takes embeddings as they are."""
        rows = [_blend(space, method, track.features) for track in normal]
        centre = np.mean([own.mean(0) for own in rows], axis=0)
        if method == "paper":
            return cls(space, method, np.zeros_like(centre), np.ones_like(centre))
        variance = np.mean([np.square(own - centre).mean(0) for own in rows], axis=0)
        looks, motion = np.split(variance, [space.width])
        # The floors are for normal footage in which next to nothing varies.
        floor = 0.05 if space.is_video else 1e-12
        scale = np.r_[
            np.full(space.width, max(looks.sum(), floor) ** -0.5),
            MOTION_WEIGHT / np.sqrt(len(motion) * np.maximum(motion, 0.01)),
        ]
        return cls(space, method, centre, scale.astype(np.float32))

    def new_camera(self) -> CameraNormal:
        return CameraNormal(np.zeros_like(self.centre), np.zeros_like(self.centre))

    def look(
        self,
        camera: CameraNormal,
        times: np.ndarray,
        features: np.ndarray,
        event_open: bool = False,
    ) -> np.ndarray:
        """(samples, width) sights of one camera's next samples, which also move its normal."""
        sights = (_blend(self.space, self.method, features) - self.centre) * self.scale
        if self.method == "paper" or not self.space.is_video:
            # Precomputed features are spread over a video of any length, not sampled in real time.
            return sights
        is_looks = np.arange(sights.shape[1]) < self.space.width
        limit = MOTION_LIMIT * MOTION_WEIGHT / math.sqrt(self.space.motion_width)
        sights[:, ~is_looks] = sights[:, ~is_looks].clip(-limit, limit)
        # Normal motion is how things move when they do, or an idle camera would fear any walker.
        is_active = self.space.split(features)[2][:, STATISTICS.index("moving area")] > _ACTIVE
        for index, time_s in enumerate(times.tolist()):
            counted = is_looks | is_active[index]
            sights[index] = camera.subtract(time_s, sights[index], counted, event_open)
        return sights

    def sights(self, track: Track) -> np.ndarray:
        return self.look(self.new_camera(), track.times, track.features)


def _blend(space: Space, method: Method, features: np.ndarray) -> np.ndarray:
    if not space.is_video:
        return features
    crop, scene, motion = space.split(features)
    looks = CROP_SHARE * crop + (1 - CROP_SHARE) * scene
    return looks if method == "paper" else np.concatenate([looks, motion], axis=1)
