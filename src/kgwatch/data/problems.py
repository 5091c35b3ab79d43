"""Reporting everything that is wrong with a data set in one message."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from kgwatch.errors import KgwatchError
from kgwatch.video.decode import VideoReader


def refuse(problems: Sequence[str], subject: object) -> None:
    """Raise one error that lists all the problems, if there are any."""
    if problems:
        count = "a problem" if len(problems) == 1 else f"{len(problems)} problems"
        raise KgwatchError("\n  ".join([f"{subject} has {count}:", *problems]))


def some(names: Iterable[str], most: int = 5) -> str:
    """The first few names, and a count of the rest."""
    names = list(names)
    rest = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest


def why_unreadable(video: Path) -> str:
    """Why a video's first frame cannot be had, or nothing if it can."""
    try:
        with VideoReader(video) as reader:
            next(iter(reader))
    except KgwatchError as error:
        return str(error)
    return ""
