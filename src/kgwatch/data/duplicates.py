"""Keeping near-duplicates, such as clips cut from one recording, in one split."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np

from kgwatch.data.catalogue import Catalogue
from kgwatch.data.dataset import NORMAL, Split, Video
from kgwatch.data.problems import some
from kgwatch.data.splits import TEST_SHARE

SIMILARITY = 0.75
"""The cosine of two videos' scenes, less the data's mean, above which they are near-duplicates."""


def join_near_duplicates(
    catalogue: Catalogue, scenes: Mapping[str, np.ndarray]
) -> tuple[list[Video], list[str]]:
    """The videos with each set of near-duplicates as one group, and notes for the user.

    `scenes` has each video's mean full-frame embedding. What a source states is never overruled.
    """
    videos = catalogue.videos
    stated = sorted((catalogue.stated[video.name] for video in videos), key=lambda e: e.rank)
    movable = [entry.name for entry in stated if not entry.group and not entry.split]
    sets = _sets_of_near_duplicates(movable, scenes)
    # A set too large for the test split is a camera rather than a recording.
    joined = [names for names in sets if len(names) <= max(2, TEST_SHARE * len(movable))]
    regrouped = catalogue.regrouped({name: names[0] for names in joined for name in names})
    if _filled_splits(videos) - _filled_splits(regrouped):
        regrouped, joined = videos, []
    notes = []
    if joined:
        largest = max(joined, key=len)
        notes.append(
            f"{sum(map(len, joined))} videos look like clips of {len(joined)} recordings, and each "
            f"recording stays in one split, such as {some(largest)}"
        )
    split_of = {video.name: video.split for video in regrouped}
    notes += [
        f"{some(names, 3)} look alike, but are too much of the data to share a split. The figures "
        "will flatter the detector on other cameras; name each video's group in a manifest"
        for names in sets
        if len({split_of[name] == "test" for name in names}) > 1
    ]
    return regrouped, notes


def _sets_of_near_duplicates(
    names: Sequence[str], scenes: Mapping[str, np.ndarray]
) -> list[list[str]]:
    from sklearn.cluster import DBSCAN

    if len(names) < 2:
        return []
    rows = np.array([scenes[name] for name in names])
    centred = rows - rows.mean(axis=0)
    components = DBSCAN(1 - SIMILARITY, min_samples=1, metric="cosine").fit_predict(centred)
    sets = defaultdict(list)
    for name, component in zip(names, components, strict=True):
        sets[component].append(name)
    return [members for members in sets.values() if len(members) > 1]


def _filled_splits(videos: Sequence[Video]) -> set[tuple[bool, Split]]:
    """The splits that training and measuring need, and that have videos."""
    return {(v.label == NORMAL, v.split) for v in videos} - {(False, "val")}
