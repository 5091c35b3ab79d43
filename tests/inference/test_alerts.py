import re

from hypothesis import given
from hypothesis import strategies as st

from kgwatch.inference.alerts import Hysteresis


def phases(scores):
    follow = Hysteresis()
    steps = [(i / 2, follow.step(i / 2, score, 0.8, 0.5)) for i, score in enumerate(scores)]
    return [(time_s, phase) for time_s, phase in steps if phase]


def test_a_score_that_flickers_about_the_threshold_is_one_event():
    assert phases([0.1] + [0.81, 0.79, 0.2] * 10 + [0.1] * 10) == [(0.5, "start"), (17.5, "end")]


def test_scores_up_to_the_threshold_start_nothing():
    assert phases([0.79, 0.8] * 25) == []


def test_updates_tell_of_a_higher_peak_and_of_a_long_event():
    assert phases([0.81, 0.9] + [0.6] * 130) == [(0, "start"), (5, "update"), (65, "update")]


@given(st.lists(st.sampled_from([0.0, 0.0, 0.0, 0.0, 0.6, 0.85, 0.95]), max_size=200))
def test_every_event_starts_once_and_ends_once(scores):
    told = "".join(phase[0] for _, phase in phases(scores + [0.0] * 7))
    assert re.fullmatch("(su*e)*", told)
    assert bool(told) == any(score > 0.8 for score in scores)
