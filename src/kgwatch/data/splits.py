"""Splitting by a hash of the group, so that new videos never move old ones."""

import hashlib
from collections.abc import Collection, Mapping

from kgwatch.data.dataset import Split

TEST_SHARE = 0.2
VALIDATION_SHARE = 0.2
"""Of the training groups."""


def _draw(purpose: str, group: str) -> float:
    digest = hashlib.sha256(f"{purpose}:{group}".encode()).digest()
    return int.from_bytes(digest[:8]) / 2**64


def split_groups(
    given: Mapping[str, Split | None], normal_groups: Collection[str]
) -> tuple[dict[str, Split], list[str]]:
    """Each group's split, and notes for the user.

    Validation groups come from training, unless the data names its own.
    """
    draws_validation = "val" not in given.values()
    splits: dict[str, Split] = {}
    for group, split in given.items():
        splits[group] = split or ("test" if _draw("test", group) < TEST_SHARE else "train")
        if splits[group] == "train" and draws_validation and _draw("val", group) < VALIDATION_SHARE:
            splits[group] = "val"
    # A handful of normal groups may all fall on one side, and nothing could be trained.
    pool = [group for group in normal_groups if splits[group] != "test"]
    if not draws_validation or len(pool) < 2 or len({splits[group] for group in pool}) > 1:
        return splits, []
    pool.sort(key=lambda group: _draw("val", group))
    lent = pool[0] if splits[pool[0]] == "train" else pool[-1]
    splits[lent] = "val" if splits[lent] == "train" else "train"
    return splits, [f"there are few normal groups, so {lent} is lent to the {splits[lent]} split"]
