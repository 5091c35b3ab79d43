"""Reporting everything that is wrong with a data set in one message."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from kgwatch.errors import KgwatchError
from kgwatch.video.decode import VideoReader

MOST_LINES = 30


class DataRefused(KgwatchError):
    """The message has the first problems, and `problems` has them all."""

    def __init__(self, subject: object, problems: Sequence[str]) -> None:
        super().__init__(subject, problems)
        self.subject, self.problems = subject, problems

    def __str__(self) -> str:
        count = "a problem" if len(self.problems) == 1 else f"{len(self.problems):,} problems"
        return "\n  ".join([f"{self.subject} has {count}:", *first_lines(self.problems)])


def refuse(problems: Sequence[str], subject: object) -> None:
    """Raise one error that lists the problems, if there are any."""
    if problems:
        raise DataRefused(subject, problems)


def first_lines(lines: Sequence[str], most: int = MOST_LINES) -> list[str]:
    return [*lines[:most], *([f"and {len(lines) - most:,} more"] if len(lines) > most else [])]


def some(names: Iterable[str], most: int = 5) -> str:
    """The first few names, and a count of the rest."""
    names = names if isinstance(names, list) else list(names)
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest


def why_unreadable(video: Path) -> str:
    """Why a video's first frame cannot be had, or nothing if it can."""
    try:
        with VideoReader(video) as reader:
            next(iter(reader))
    except KgwatchError as error:
        return str(error)
    return ""
