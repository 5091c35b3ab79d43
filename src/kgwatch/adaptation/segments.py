"""The adapter's one input, in simulation and live alike."""

import io
import json
from dataclasses import dataclass

import numpy as np

SEGMENT_SAMPLES = 4


@dataclass(frozen=True, eq=False)
class Segment:
    """What one camera's graph saw: two seconds, or several of those joined into a clip."""

    camera: str
    time_s: float
    features: np.ndarray
    """(samples, width) float16."""
    verdict: bool | None = None
    """Whether an operator confirmed the event that it shows, if one reviewed it."""

    def to_bytes(self) -> bytes:
        content = io.BytesIO()
        content.write(json.dumps([self.camera, self.time_s, self.verdict]).encode() + b"\n")
        np.save(content, self.features)
        return content.getvalue()

    @classmethod
    def from_bytes(cls, body: bytes) -> "Segment":
        content = io.BytesIO(body)
        camera, time_s, verdict = json.loads(content.readline())
        return cls(camera, time_s, np.load(content), verdict)
