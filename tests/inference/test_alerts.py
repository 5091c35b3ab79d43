import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kgwatch.inference.alerts import AlertRule, AlertSettings, PeakHistory, find_events
from kgwatch.inference.threshold import Scale, logit

SCALE = Scale.with_threshold(float(logit(0.8)), spread=0.7)


def phases(scores):
    follow = AlertRule(SCALE, AlertSettings(threshold=0.8))
    steps = [(i / 2, follow.step(i / 2, score, True)) for i, score in enumerate(scores)]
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


def play(rule, *parts):
    """Each part is (minutes, score, whether anything moves). Returns the events in minutes."""
    samples = [part[1:] for part in parts for _ in range(round(part[0] * 120))]
    scores, active = map(np.array, zip(*samples, strict=True))
    events = find_events(rule, np.arange(len(scores)) / 2, scores, active)
    return [(round(event.start_s / 60), round(event.end_s / 60)) for event in events]


def test_still_hours_leave_the_threshold_where_it_was():
    rule = AlertRule(SCALE, AlertSettings())
    assert play(rule, (120, 0.001, False), (1, 0.75, True)) == []
    assert rule.threshold == pytest.approx(0.8)


def test_calm_activity_lowers_the_threshold_only_to_its_floor():
    rule = AlertRule(SCALE, AlertSettings())
    assert play(rule, (600, 0.001, True), (1, 0.5, True), (1, 0.7, True)) == [(601, 602)]


def test_a_lasting_danger_is_one_event_even_on_a_new_camera():
    rule = AlertRule(SCALE, AlertSettings())
    assert play(rule, (1, 0.1, True), (0.1, 0.9, True), (40, 0.6, False), (5, 0.1, True)) == [
        (1, 41)
    ]


@pytest.mark.parametrize(
    ("before", "after", "end"),
    [
        (0.02, (0.3, False), 11),
        (0.02, (0.3, True), 1),
        (0.02, (0.05, False), 1),
        (0.3, (0.3, False), 1),
    ],
)
def test_what_an_incident_leaves_lying_still_keeps_the_alert(before, after, end):
    rule = AlertRule(SCALE, AlertSettings())
    assert play(rule, (1, before, False), (0.1, 0.9, True), (10, *after)) == [(1, end)]


def test_a_view_that_always_scores_high_alerts_once_and_then_raises_the_threshold():
    rule = AlertRule(SCALE, AlertSettings())
    assert play(rule, (100, 0.85, True), (1, 0.995, True)) == [(0, 60), (100, 101)]


def test_dismissing_an_open_event_ends_it():
    class Dismissing(PeakHistory):
        def read(self):
            return super().read()[0], super().read()[0]

    assert play(AlertRule(SCALE, AlertSettings(), Dismissing()), (30, 0.85, False)) == [(0, 4)]


def test_a_fixed_threshold_stays():
    rule = AlertRule(SCALE, AlertSettings(threshold=0.3))
    play(rule, (30, 0.01, True))
    assert rule.threshold == 0.3
