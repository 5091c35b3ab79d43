"""The numbers that `watch` takes. `--help` reads this, so it imports next to nothing."""

from typing import NamedTuple


class Number(NamedTuple):
    default: float | None
    least: float
    most: float
    meaning: str

    @property
    def help(self) -> str:
        return self.meaning + ("" if self.default is None else f" (default: {self.default:g})")

    def parse(self, text: str) -> float:
        if not self.least <= float(text) <= self.most:
            raise ValueError(f"must be from {self.least:g} to {self.most:g}")
        return float(text)


def flag_of(key: str) -> str:
    return f"--{key.replace('_', '-')}"


NUMBERS = {
    "false_alerts_per_hour": Number(1, 0.001, 60, "on each camera"),
    "threshold": Number(None, 1e-6, 0.999999, "a fixed overall score at which events start"),
    "timeout": Number(10, 0.5, 600, "seconds until a camera is stalled"),
    "keep_days": Number(30, 0.01, 3650, "how long events are kept"),
    "keep_mb": Number(1000, 0.1, 1e6, "how much room events may take"),
    "keep_main_mb": Number(2000, 1, 1e7, "how much room the clips of main streams may take"),
    "day_seconds": Number(86_400, 1, 86_400, "count N seconds as a day, to replay a shift"),
}
