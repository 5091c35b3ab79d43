"""What the adapter looks at: the latest clips, each counted once, and what to compare them with."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from kgwatch.adaptation.segments import Segment
from kgwatch.adaptation.settings import AdaptSettings
from kgwatch.inference.reference import MOST_BANK, evenly

CLIP_SEGMENTS = 8
_CLIP_GAP_S = 5.0


@dataclass(frozen=True)
class Window:
    """A row for each of the latest clips, newest first, and then for the footage before them.

    A camera is compared with its own past, because a site differs from the training set in many
    harmless ways. Only a clip from a camera with no history is compared with the bundle's bank.
    """

    rows: np.ndarray
    """Mean features."""
    ages: np.ndarray
    """In whole updates. The rows after the latest clips have infinity."""
    cameras: np.ndarray
    """A number for each camera with a history. 0 stands for all others, and for the bank."""
    confirmed: np.ndarray
    dismissed: np.ndarray

    @classmethod
    def of(
        cls, segments: Sequence[Segment], bank: np.ndarray, settings: AdaptSettings, now_s: float
    ) -> "Window":
        latest = _distinct(recent_clips(segments, settings, now_s), settings.window)
        past = _past(segments, latest)
        clips = [*latest, *past]
        means = [clip.features.mean(0, dtype=np.float32) for clip in clips]
        rows = np.array([*means, *evenly(bank, MOST_BANK - len(past))])
        counts = Counter(clip.camera for clip in clips)
        numbers = {name: n for n, name in enumerate(counts, 1) if counts[name] > 1}

        def column(values: list, rest: float) -> np.ndarray:
            return np.array(values + [rest] * (len(rows) - len(values)))

        return cls(
            rows,
            column([(now_s - clip.time_s) // settings.period_s for clip in latest], np.inf),
            column([numbers.get(clip.camera, 0) for clip in clips], 0),
            column([clip.verdict is True for clip in latest], False),
            column([clip.verdict is False for clip in latest], False),
        )

    @property
    def latest(self) -> np.ndarray:
        return np.isfinite(self.ages)

    def newest_share(self, marked: np.ndarray) -> float:
        """On the camera with the most marked rows: their share of the last update's clips."""
        camera = np.bincount(self.cameras, marked & self.latest).argmax()
        newest = marked[(self.cameras == camera) & (self.ages == 0)]
        return float(newest.mean()) if camera and len(newest) else 0.0


def recent_clips(
    segments: Sequence[Segment], settings: AdaptSettings, now_s: float
) -> list[Segment]:
    """The clips of the last `lag` updates, newest first."""
    return _clips([s for s in segments if now_s - settings.memory_s < s.time_s <= now_s])


def _clips(segments: Sequence[Segment]) -> list[Segment]:
    """Join segments that follow one another on one camera, and so are no independent evidence."""
    runs: list[list[Segment]] = []
    open_runs: dict[str, list[Segment]] = {}
    for segment in segments:
        run = open_runs.get(segment.camera, [])
        if not (run and _continues(run, segment)):
            run = open_runs[segment.camera] = []
            runs.append(run)
        run.append(segment)
    return [
        replace(run[0], features=np.concatenate([segment.features for segment in run]))
        for run in reversed(runs)
    ]


def _continues(run: Sequence[Segment], segment: Segment) -> bool:
    last = run[-1]
    close = segment.time_s - last.time_s <= _CLIP_GAP_S
    return close and len(run) < CLIP_SEGMENTS and segment.verdict == last.verdict


def _distinct(clips: Sequence[Segment], most: int) -> list[Segment]:
    """The newest `most` different clips, and any older one that an operator reviewed."""
    kept: dict[bytes, Segment] = {}
    for clip in clips:
        key = clip.features.tobytes()
        if key in kept and kept[key].verdict is not None:
            continue
        if clip.verdict is not None or (key not in kept and len(kept) < most):
            kept[key] = clip
    return list(kept.values())


def _past(segments: Sequence[Segment], latest: Sequence[Segment]) -> list[Segment]:
    """Earlier clips of the same cameras, newest first.

    They are spread evenly in time, so that a trend takes long to become its own background.
    """
    cameras = {clip.camera for clip in latest}
    until_s = min((clip.time_s for clip in latest if clip.verdict is None), default=np.inf)
    earlier = _clips(
        [s for s in segments if s.time_s < until_s and s.camera in cameras and s.verdict is None]
    )
    if len(earlier) <= MOST_BANK:
        return earlier
    back_s = [-clip.time_s for clip in earlier]
    chosen = np.searchsorted(back_s, np.linspace(back_s[0], back_s[-1], MOST_BANK))
    return [earlier[index] for index in np.unique(chosen)]
