"""Deciding which labels are the same class, and how to spell it."""

import difflib
import re
import unicodedata
from collections.abc import Iterable, Sequence

from kgwatch.data.dataset import NORMAL
from kgwatch.errors import KgwatchError

# Spelt so whatever their case in the data, because reports are compared by these names.
_USUAL_CLASSES = (
    *("Abuse", "Arrest", "Arson", "Assault", "Burglary", "Explosion", "Fall", "Fighting", "Gun"),
    *("RoadAccidents", "Robbery", "Shooting", "Shoplifting", "Stealing", "Vandalism"),
)
_NORMAL_FOLDERS = re.compile(r"(training|testing|z)?normal(videos(anomaly|event|part\d)?)?")


def label_key(label: str) -> str:
    """`Road accidents`, `road.accidents` and `RoadAccidents` share a key. `1.1` and `11` do not."""
    key = re.sub(r"[\s_-]|(?<!\d)\.", "", unicodedata.normalize("NFKC", label).casefold())
    return NORMAL.casefold() if _NORMAL_FOLDERS.fullmatch(key) else key


def is_normal(label: str) -> bool:
    return label_key(label) == label_key(NORMAL)


def look_alike(label: str, other: str) -> bool:
    """Whether two labels are about one slip of the hand apart."""
    a, b = label_key(label), label_key(other)
    return abs(len(a) - len(b)) <= 1 and difflib.SequenceMatcher(None, a, b).ratio() > 0.8


def spell_classes(labels: Iterable[str], missions: Sequence[str] | None) -> dict[str, str]:
    """The classes to keep, by key: Normal, then the missions or else every other label."""
    classes = {label_key(NORMAL): NORMAL}
    if missions is None:
        usual = {label_key(name): name for name in _USUAL_CLASSES}
        for label in sorted(labels, key=lambda x: (label_key(x), x.islower() or x.isupper(), x)):
            classes.setdefault(label_key(label), usual.get(label_key(label), label))
        return classes
    for mission in missions:
        if (key := label_key(mission)) in classes:
            raise KgwatchError(f"missions: {mission!r} is the same class as {classes[key]!r}")
        classes[key] = mission
    return classes
