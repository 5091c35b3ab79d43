"""The identity of a feature space, so that features from different encoders are never mixed."""

import hashlib
from pathlib import Path
from typing import Self

import numpy as np
from pydantic import BaseModel, ConfigDict

from kgwatch.errors import KgwatchError
from kgwatch.video.sampler import Sampling

SPEC_FILE = "space.json"


class FeatureSpec(BaseModel):
    """A raw row of video is the crop's embedding, the full frame's, then the motion statistics."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    name: str
    width: int
    """Of one embedding, or of a row of precomputed features."""
    weights: str = ""
    """The SHA-256 of the int8 model."""
    sampling: Sampling | None = None
    """None for precomputed features, which have no pictures and no text tower."""

    @classmethod
    def precomputed(cls, name: str, width: int) -> Self:
        return cls(name=name, width=width)

    @property
    def is_video(self) -> bool:
        return self.sampling is not None

    @property
    def id(self) -> str:
        return hashlib.sha256(self.model_dump_json().encode()).hexdigest()[:16]

    def split(self, features: np.ndarray) -> list[np.ndarray]:
        """The crop, full frame and motion parts of feature rows of video."""
        return np.split(features, [self.width, 2 * self.width], axis=-1)

    def require_same(self, other: FeatureSpec) -> None:
        if other != self:
            raise KgwatchError(
                f"features from {other} cannot be used with a model for {self}: "
                "the encoder, its weights and its preprocessing must all be the same"
            )

    def __str__(self) -> str:
        return f"{self.name} ({self.width} wide, identity {self.id})"


def read_spec(folder: Path) -> FeatureSpec:
    """The specification of a built encoder, if this version of kgwatch can feed it."""
    try:
        spec = FeatureSpec.model_validate_json((folder / SPEC_FILE).read_bytes())
    except (OSError, ValueError) as error:
        raise KgwatchError(f"{folder} holds no encoder that this kgwatch can read") from error
    if spec.sampling is None:
        raise KgwatchError(f"{folder} holds no encoder of video")
    return spec
