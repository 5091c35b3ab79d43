"""What a box remembers: an adaptation rule's one input, in simulation and live alike."""

import io
import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from kgwatch.inference.graph_state import GraphState


@dataclass(frozen=True, eq=False)
class Segment:
    """A few seconds of what one camera's graph saw."""

    camera: str
    time_s: float
    features: np.ndarray
    """(samples, width) float16 normalised features."""
    id: str = ""
    """The event that holds its clip, if it has one."""
    verdict: bool | None = None
    mission: str = ""
    """What a confirmed segment shows. It may be a mission that the bundle lacks."""
    threshold: float | None = None
    """The score above which its camera alerted, if it has been offered for review."""
    alerted: bool = False
    """Whether it is part of an alert."""

    @cached_property
    def mean(self) -> np.ndarray:
        return self.features.mean(0, dtype=np.float32)

    def to_bytes(self) -> bytes:
        content = io.BytesIO()
        content.write(json.dumps([self.camera, self.time_s, self.id]).encode() + b"\n")
        np.save(content, self.features)
        return content.getvalue()

    @classmethod
    def from_bytes(cls, body: bytes) -> Segment:
        """In format 1, the line has a null in place of the id."""
        content = io.BytesIO(body)
        camera, time_s, event = json.loads(content.readline())
        return cls(camera, time_s, np.load(content), event or "")


@dataclass(frozen=True)
class Memory:
    """Each list is in the order of time."""

    now_s: float
    usual: Sequence[Segment]
    """An even sample of activity, chosen whatever its score."""
    moments: Sequence[Segment]
    """The most unusual seconds of each part of each day."""
    reviewed: Sequence[Segment] = ()
    """What an operator has judged or been asked about."""
    undone: Sequence[tuple[GraphState, GraphState]] = ()
    """The graphs before and after each change that an operator rolled back."""

    @classmethod
    def of(
        cls,
        now_s: float,
        segments: Sequence[Segment],
        reviewed: Sequence[Segment],
        undone: Sequence[tuple[GraphState, GraphState]],
    ) -> Memory:
        """Of a collector's segments, only the moments have an id."""
        segments = sorted(segments, key=lambda segment: segment.time_s)
        usual, moments = [s for s in segments if not s.id], [s for s in segments if s.id]
        return cls(now_s, usual, moments, reviewed, undone)
