import pytest
from hypothesis import given
from hypothesis import strategies as st

from kgwatch.video.clock import Clock


def times(stamps, may_be_reset=False):
    clock = Clock(0.1, may_be_reset)
    return [clock.tick(stamp) for stamp in stamps]


@given(st.lists(st.none() | st.floats(-1e6, 1e6), min_size=1), st.booleans())
def test_times_start_at_zero_and_rise_whatever_the_stamps(stamps, may_be_reset):
    found = times(stamps, may_be_reset)
    assert found[0] == 0
    assert found == sorted(set(found))


def test_a_missing_stamp_is_filled_in_at_the_pace_seen_so_far():
    assert times([5, 5.2, 5.4, None, 5.8]) == pytest.approx([0, 0.2, 0.4, 0.6, 0.8])


def test_repeated_stamps_cause_no_drift():
    assert times([0, 0, 0.2, 0.2, 0.4])[-1] == pytest.approx(0.4)


def test_a_jump_is_closed_only_where_the_clock_may_be_reset():
    assert times([0, 0.1, 3600, 3600.1], True) == pytest.approx([0, 0.1, 0.2, 0.3])
    assert times([0, 0.1, 3600, 3600.1], False) == pytest.approx([0, 0.1, 3600, 3600.1])
