"""The box's own time, which decides things, and the wall clock, which only labels them."""

import time
from datetime import UTC, datetime

from kgwatch.adaptation.settings import DAY_S


def wall_time(seconds_ago: float = 0.0) -> str:
    moment = datetime.fromtimestamp(time.time() - seconds_ago, UTC)
    return moment.isoformat(timespec="milliseconds")


class WatchClock:
    """Seconds spent watching, over all runs on one state.

    It follows the monotonic clock, or the video when every source is a file. `day_seconds` of
    either count as one day.
    """

    def __init__(self, resume_s: float, day_seconds: float, follows_video: bool) -> None:
        self._resume_s = resume_s
        self._speed = DAY_S / day_seconds
        self._follows_video = follows_video
        self._started = time.monotonic()
        self._video_s = 0.0

    def saw_video(self, time_s: float) -> None:
        self._video_s = max(self._video_s, time_s)

    @property
    def elapsed_s(self) -> float:
        """Of this run, whatever a day's length."""
        return self._video_s if self._follows_video else time.monotonic() - self._started

    @property
    def now_s(self) -> float:
        return self._resume_s + self.elapsed_s * self._speed
