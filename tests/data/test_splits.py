from collections import Counter

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from kgwatch.data.splits import split_groups

GROUPS = [f"camera {i}" for i in range(3000)]
NAMES = st.sets(st.sampled_from(GROUPS), max_size=40)


def test_shares():
    counts = Counter(split_groups(dict.fromkeys(GROUPS), GROUPS)[0].values())
    assert counts["test"] / len(GROUPS) == pytest.approx(0.2, abs=0.03)
    assert counts["val"] / (counts["val"] + counts["train"]) == pytest.approx(0.2, abs=0.03)


@given(NAMES, NAMES)
def test_new_groups_move_no_old_one_but_for_a_loan_that_was_announced(old, new):
    before, notes = split_groups(dict.fromkeys(old), old)
    after, _ = split_groups(dict.fromkeys(old | new), old | new)
    for group in old:
        if before[group] != after[group]:
            assert {before[group], after[group]} == {"train", "val"}
            assert sum(split != "test" for split in before.values()) < 2 or notes


@given(NAMES)
def test_two_normal_training_groups_are_enough_to_train_and_validate(groups):
    assume(len(groups) >= 2)
    splits, _ = split_groups(dict.fromkeys(groups, "train"), groups)
    assert set(splits.values()) == {"train", "val"}


def test_the_datas_own_validation_split_is_kept_as_it_is():
    given = dict.fromkeys(GROUPS[:50], "train") | {"mine": "val"}
    assert split_groups(given, GROUPS[:50]) == (given, [])
