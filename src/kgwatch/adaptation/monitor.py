"""What the adapter looks at: the latest clips, each counted once."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from kgwatch.adaptation.segments import Segment
from kgwatch.adaptation.settings import AdaptSettings

CLIP_SEGMENTS = 8
_CLIP_GAP_S = 5.0


def recent_clips(
    segments: Sequence[Segment], settings: AdaptSettings, now_s: float
) -> list[Segment]:
    """The clips of the last `lag` updates, newest first.

    A clip joins segments that follow one another on one camera, and so are no independent evidence.
    """
    since_s = now_s - settings.memory_s
    runs: list[list[Segment]] = []
    open_runs: dict[str, list[Segment]] = {}
    for segment in segments:
        if not since_s < segment.time_s <= now_s:
            continue
        run = open_runs.get(segment.camera, [])
        if not (run and _continues(run, segment)):
            run = open_runs[segment.camera] = []
            runs.append(run)
        run.append(segment)
    return [
        replace(run[0], sights=np.concatenate([segment.sights for segment in run]))
        for run in reversed(runs)
    ]


def distinct(clips: Sequence[Segment], most: int) -> list[Segment]:
    """The newest `most` different clips, and any older one that an operator reviewed."""
    kept: dict[bytes, Segment] = {}
    for clip in clips:
        key = clip.sights.tobytes()
        if key in kept and kept[key].verdict is not None:
            continue
        if clip.verdict is not None or (key not in kept and len(kept) < most):
            kept[key] = clip
    return list(kept.values())


def _continues(run: Sequence[Segment], segment: Segment) -> bool:
    last = run[-1]
    close = segment.time_s - last.time_s <= _CLIP_GAP_S
    return close and len(run) < CLIP_SEGMENTS and segment.verdict == last.verdict
