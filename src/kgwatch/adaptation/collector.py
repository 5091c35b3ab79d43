"""Choosing the few segments of a camera's footage that the box remembers for adaptation."""

import math
from collections import deque
from collections.abc import Callable
from dataclasses import replace
from zlib import crc32

import numpy as np

from kgwatch.adaptation.segments import Segment
from kgwatch.adaptation.settings import AdaptSettings

SEGMENT_SAMPLES, MOMENT_SAMPLES = 4, 16
NOVELTY_WEIGHT = 2.0
"""Logits for each unit of a sample's distance from the camera's running mean."""
_MEAN_SAMPLES = 600
type Keep = Callable[[Segment], str]
"""Saves a sample's clip with this segment. Returns the event's id, or "" if it cannot."""


class Collector:
    """The day is cut into slots. Of each it keeps two random seconds with activity, and as its
    moment the eight seconds around the most suspicious and novel sample.

    With one moment a slot, a long episode counts as one observation and not as hundreds.
    """

    def __init__(self, camera: str, cameras: int, settings: AdaptSettings) -> None:
        self._finished: list[Segment] = []
        self._camera = camera
        self._slot_s = settings.recent_s * cameras / settings.window
        self._rows: deque[np.ndarray] = deque(maxlen=MOMENT_SAMPLES)
        self._slot, self._now_s, self._idle = -1, 0.0, math.inf
        self._mean, self._seen = np.zeros(1, np.float32), 0
        self._usual: Segment | None = None
        self._moment: Segment | None = None
        self._best, self._draw = -math.inf, math.inf
        self._pending: tuple[Keep, int] | None = None
        """A peak whose later samples are awaited, and how many of them."""

    @property
    def is_awake(self) -> bool:
        """Whether something moved lately. If not, a still sample's logit is not looked at."""
        return self._idle < MOMENT_SAMPLES

    def add(self, now_s: float, row: np.ndarray, logit: float, is_active: bool, keep: Keep) -> None:
        """`logit` is by the bundle's own graph, so that a trend cannot choose its own evidence."""
        slot = int(now_s // self._slot_s)
        if slot != self._slot:
            self.end_slot()
            self._slot = slot
        self._now_s, self._idle = now_s, 0 if is_active else self._idle + 1
        self._rows.append(row)
        # The least checksum is a draw that is fair, and the same in a replay.
        draw = crc32(row.tobytes())
        if self._idle < SEGMENT_SAMPLES <= len(self._rows) and draw <= self._draw:
            self._usual, self._draw = self._latest(SEGMENT_SAMPLES), draw
        self._seen = min(self._seen + 1, _MEAN_SAMPLES)
        self._mean = self._mean + (row - self._mean) / self._seen
        priority = logit + NOVELTY_WEIGHT * float(np.linalg.norm(row - self._mean))
        if priority > self._best and self.is_awake:
            self._best, self._pending = priority, (keep, MOMENT_SAMPLES // 2)
        elif self._pending:
            self._pending = self._pending[0], self._pending[1] - 1
            if self._pending[1] <= 0 and len(self._rows) == MOMENT_SAMPLES:
                self._take_moment()

    def take(self) -> list[Segment]:
        """The segments of the slots that have ended since the last call."""
        finished, self._finished = self._finished, []
        return finished

    def _latest(self, samples: int) -> Segment:
        return Segment(self._camera, self._now_s, np.array(list(self._rows)[-samples:], np.float16))

    def interrupt(self) -> None:
        """The footage stops here."""
        if self._rows and self._idle < SEGMENT_SAMPLES:
            self._usual = self._usual or self._latest(SEGMENT_SAMPLES)
        self._take_moment()
        self._rows.clear()
        self._idle, self._mean, self._seen = math.inf, 0 * self._mean, 0

    def end_slot(self) -> None:
        """A peak whose later samples are still awaited goes on to the next slot."""
        self._finished += [segment for segment in (self._usual, self._moment) if segment]
        self._usual, self._moment, self._draw = None, None, math.inf
        self._best = self._best if self._pending else -math.inf

    def _take_moment(self) -> None:
        if self._pending:
            moment = self._latest(MOMENT_SAMPLES)
            if event := self._pending[0](moment):
                self._moment = replace(moment, id=event)
            self._pending = None
