"""The numbers that `watch` takes. `--help` reads this, so it imports next to nothing."""

from typing import NamedTuple


class Number(NamedTuple):
    default: float
    least: float
    most: float
    meaning: str


NUMBERS = {
    "false_alerts_per_hour": Number(1, 0.001, 60, "on each camera"),
    "timeout": Number(10, 0.5, 600, "seconds until a camera is stalled"),
    "keep_days": Number(30, 0.01, 3650, "how long events are kept"),
    "keep_mb": Number(1000, 0.1, 1e6, "how much room events may take"),
    "day_seconds": Number(86_400, 1, 86_400, "count N seconds as a day, to replay a shift"),
}
