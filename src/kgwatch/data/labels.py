"""Deciding which labels are the same class, and how to spell it."""

import difflib
import re
import unicodedata
from collections.abc import Iterable, Sequence

from kgwatch.data.dataset import NORMAL
from kgwatch.errors import KgwatchError

_NORMAL_FOLDERS = re.compile(r"(training|testing|z)?normal(videos(anomaly|event|part\d)?)?")


def label_key(label: str) -> str:
    """`Road accidents`, `road_accidents` and `RoadAccidents` share a key."""
    key = re.sub(r"[\s_-]", "", unicodedata.normalize("NFKC", label).casefold())
    return NORMAL.casefold() if _NORMAL_FOLDERS.fullmatch(key) else key


def look_alike(label: str, other: str) -> bool:
    """Whether two labels are about one slip of the hand apart."""
    a, b = label_key(label), label_key(other)
    return abs(len(a) - len(b)) <= 1 and difflib.SequenceMatcher(None, a, b).ratio() > 0.8


def spell_classes(labels: Iterable[str], missions: Sequence[str] | None) -> dict[str, str]:
    """The classes to keep, by key: Normal, then the missions or else every other label."""
    classes = {label_key(NORMAL): NORMAL}
    if missions is None:
        # A spelling in mixed case was chosen by somebody; the others may be a tool's doing.
        for label in sorted(
            set(labels), key=lambda x: (label_key(x), x.islower() | x.isupper(), x)
        ):
            classes.setdefault(label_key(label), label)
        return classes
    for mission in missions:
        if (key := label_key(mission)) in classes:
            raise KgwatchError(f"missions: {mission!r} is the same class as {classes[key]!r}")
        classes[key] = mission
    return classes
