"""What the adapter learns from an operator."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kgwatch.adaptation.guard import MOST_AUC_LOSS
from kgwatch.adaptation.segments import Memory, Segment
from kgwatch.inference.detector import Detector
from kgwatch.inference.graph_state import GraphState
from kgwatch.inference.ranking import auc
from kgwatch.inference.reference import Reference
from tests import made_up


@pytest.fixture
def site(site):
    site.watch(4, door=site.clip)
    return site


def confirm(site, label, mission, count):
    clips = [site.clip(label) for _ in range(count)]
    for clip in clips:
        site.review(clip, True, mission)
    return clips


def test_confirmations_create_the_mission_that_they_name(site):
    clips = confirm(site, "Explosion", "Blast", 12)
    update = site.box.adapt()
    assert set(update.evidence) == {clip.video.name for clip in clips}
    site.box.graph_state = state = GraphState.from_bytes(update.graph_state.to_bytes())
    assert state.titles == ("Stealing", "Blast")
    assert site.box.auc("Explosion").value > 0.95
    assert site.alerting(site.film(Explosion=1)) > 0.3
    reading = site.readings(clips[0])[-1]
    assert reading.mission == "Blast"
    assert Detector(site.box.bundle).reason(reading) == list(state.grown[1].concepts)
    assert all(name.startswith("Explosion") for name in state.grown[1].concepts)
    assert not site.box.adapt().accepted


def test_a_confirmation_outlives_its_event_but_can_be_taken_back(site):
    first = confirm(site, "Explosion", "Blast", 3)
    site.box.adapt()
    site.box.memory = replace(site.box.memory, reviewed=[])
    second = confirm(site, "Explosion", "Blast", 1)
    site.box.adapt()
    assert [len(trend.examples) for trend in site.trends] == [4]
    for clip in first + second:
        site.review(clip, None)
    assert "taken back" in site.box.adapt().reason
    assert site.box.graph_state.missions == ["Stealing"]


def test_confirming_what_a_learned_path_detects_names_it_and_loses_no_alert(site):
    site.watch(10, door=site.clip)
    site.watch(6, door=site.film(Explosion=0.1))
    assert site.box.adapt().accepted
    clips = [site.clip("Explosion") for _ in range(60)]
    alerting = [clip for clip in clips if site.peak(clip) > site.box.bundle.threshold]
    for clip in sorted(alerting, key=site.peak)[-3:]:
        site.review(clip, True, "Blast", alerted=True)
    assert site.box.adapt().accepted
    assert site.box.graph_state.titles == ("Stealing", "Blast")
    assert min(map(site.peak, alerting)) > site.box.bundle.threshold


def test_more_confirmations_than_a_path_holds_are_learned_once(site):
    confirm(site, "Explosion", "Blast", 60)
    assert [site.box.adapt().accepted for _ in range(3)] == [True, False, False]


def test_confirming_what_it_already_detects_changes_nothing(site):
    for _ in range(10):
        site.review(site.clip("Stealing"), True, "Stealing", alerted=True)
    assert not site.box.adapt().accepted


def test_confirmed_noise_is_not_padded_with_unlabelled_clips(site):
    confirm(site, "Normal", "Stealing", 3)
    assert len(site.box.adapt().evidence) <= 3
    assert site.alerting(site.clip) <= 0.1


@pytest.mark.parametrize("has_footage", [True, False])
def test_a_dismissed_alert_goes_quiet_at_its_cameras_threshold(site, monkeypatch, has_footage):
    bundle = site.box.bundle
    if not has_footage:
        monkeypatch.setattr(bundle, "reference", Reference.choose([], bundle.normalizer))

    def flag():
        clip = site.clip("Stealing")
        clip.sequence.features[:, [1, 10]] += 2, 9
        return clip

    threshold = bundle.scale.score(bundle.scale.tail_score(bundle.threshold) - 3)
    thefts = [site.clip("Stealing") for _ in range(40)]
    caught = sum(site.peak(clip) > threshold for clip in thefts)
    assert site.alerting(flag, threshold) > 0.6
    for _ in range(4):
        site.review(flag(), False, threshold=threshold, alerted=True)
    assert "quieted" in site.box.adapt().reason
    assert site.alerting(flag, threshold) < 0.3
    assert sum(site.peak(clip) > threshold for clip in thefts) >= 0.9 * caught
    site.roll_back(bundle.graph_state)
    assert "rolled that back" in site.box.adapt().reason


def test_three_questions_a_day_find_a_class_that_never_alerts(shipped):
    box = shipped.anew(replace(shipped.setup, verdicts_per_day=3))
    for _ in range(15):
        box.live("Explosion", 0.03)
    assert len({segment.id for segment in box.memory.reviewed}) == 45
    assert "Explosion" in box.graph_state.missions
    assert box.auc("Explosion").value > 0.9


@settings(max_examples=25)
@given(st.integers(0, 2**16), st.integers(0, 150), st.integers(1, 5), st.sampled_from([0, 1, 30]))
def test_whatever_the_memory_the_graph_stays_valid_and_keeps_its_class(
    shipped, seed, count, cameras, scale
):
    bundle, random = shipped.bundle, np.random.default_rng(seed)
    labels = random.choice(made_up.CLASSES, count)
    segments = [
        Segment(
            f"camera {number % cameras}",
            9000.0 * number,
            (scale * shipped.videos.features(made_up.example(label, number))).astype("f2"),
            str(number) * (number % 2),
        )
        for number, label in enumerate(labels)
    ]
    reviewed = [
        replace(s, verdict=bool(random.integers(2)), mission=label, alerted=random.random() < 0.5)
        for s, label in zip(segments[1::6], labels, strict=False)
    ]
    memory = Memory.of(9000.0 * count, segments, reviewed, ())
    after = GraphState.from_bytes(
        shipped.rule.update(bundle.graph_state, memory).graph_state.to_bytes()
    )
    assert [graph.mission for graph in after.grown] == after.missions

    def held_out_auc(graph_state):
        runs = bundle.reference.anomalous, bundle.reference.normal
        rows = np.concatenate([own.means(own.features) for own in runs], dtype="f4")
        scores = Detector(bundle, graph_state).score_features(rows, [1] * len(rows)).overall
        assert np.isfinite(scores).all()
        return auc(scores, np.arange(len(rows)) < len(runs[0].lengths))

    assert held_out_auc(after) >= held_out_auc(bundle.graph_state) - MOST_AUC_LOSS - 0.005
