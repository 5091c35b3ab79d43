from dataclasses import replace
from itertools import count

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kgwatch.adaptation import adapter
from kgwatch.adaptation.guard import OLD_CLASS_LOSS
from kgwatch.adaptation.segments import Segment
from kgwatch.evaluation.simulation.shifts import before_shift, days_of
from kgwatch.inference.detector import Detector
from kgwatch.inference.graph_state import GraphState
from tests import made_up


@pytest.fixture(scope="module")
def shipped():
    return before_shift(made_up.setup(), "Stealing")


@pytest.fixture
def box(shipped):
    return shipped.anew()


def first_accepted(box, trend="Explosion"):
    return next(u for u in (box.live(trend, 0.3) for _ in range(10)) if u.accepted)


def ask_again(box, graph_state, vetoed=()):
    return box.adapter.update(graph_state, box.segments, vetoed, box.day * box.setup.adapt.period_s)


def test_a_new_class_is_learned_and_the_old_one_kept(box):
    for trend in days_of(("Stealing", "Explosion")):
        box.live(trend, 0.1)
    shipped = box.bundle.graph_state
    assert box.auc("Explosion", shipped).value < 0.7 < 0.9 < box.auc("Explosion").value
    assert box.auc("Stealing").value > box.auc("Stealing", shipped).value - 0.04


def test_an_update_replaces_one_concept_a_level_and_leaves_the_others(box):
    update = first_accepted(box)
    kinds = sorted((change.kind, change.level) for change in update.changes)
    assert kinds == [(kind, level) for kind in ("created", "pruned") for level in range(3)]
    assert "learned pattern 1" in update.graph_state.titles[0]
    assert 0 < update.flops < 5e8


def test_the_same_segments_give_the_same_graph_even_after_storage(box):
    update = first_accepted(box)
    box.segments = [Segment.from_bytes(segment.to_bytes()) for segment in box.segments]
    again = ask_again(box, GraphState.from_bytes(box.bundle.graph_state.to_bytes()))
    assert again.graph_state.to_bytes() == update.graph_state.to_bytes()
    assert "already knows" in ask_again(box, update.graph_state).reason


def test_normal_days_change_nothing(box):
    assert not any(box.live("Stealing", 0.0).accepted for _ in range(40))


@pytest.mark.parametrize("provisional", [True, False])
def test_only_a_provisional_change_is_withdrawn_when_its_trend_ends(box, monkeypatch, provisional):
    monkeypatch.setattr(adapter, "FIRM_EVIDENCE", 99 if provisional else 0)
    box.graph_state = learned = GraphState.from_bytes(first_accepted(box).graph_state.to_bytes())
    box.segments = []
    for _ in range(3):
        box.live("Explosion", 0.0)
    expected = box.bundle.graph_state if provisional else learned
    assert box.graph_state.to_bytes() == expected.to_bytes()
    assert not ask_again(box, learned, [(learned, box.bundle.graph_state)]).accepted


def test_a_provisional_change_stays_while_the_clips_look_harmful(box, monkeypatch):
    monkeypatch.setattr(adapter, "FIRM_EVIDENCE", 99)
    learned, find = first_accepted(box).graph_state, adapter.find_trend
    monkeypatch.setattr(adapter, "find_trend", lambda *a: replace(find(*a), harm_evidence=3.0))
    box.segments = []
    for _ in range(3):
        box.live("Explosion", 0.0)
    assert box.graph_state is learned


def test_a_changed_scene_is_not_an_anomaly(box):
    box.watch([made_up.example("Normal", 5000 + n, offset=1.0) for n in range(64)])
    assert "the scene has" in box.adapt().reason


class Site:
    """Cameras with a history, whose normal holds things that the bundle has never seen."""

    def __init__(self, box):
        self.box, self._numbers, self._random = box, count(5000), np.random.default_rng(0)

    def clip(self, label="Normal", offset=0.0):
        return made_up.example(label, next(self._numbers), offset=offset)

    def usual(self, explosions=0.0):
        shares = [explosions, 0.3, 0.7 - explosions]
        return self.clip(str(self._random.choice(["Explosion", "Robbery", "Normal"], p=shares)))

    def days(self, days, **cameras):
        """Each camera is a function that films a clip. Returns the updates that were accepted."""
        updates = []
        for _ in range(days):
            clips = [film() for _ in range(64 // len(cameras)) for film in cameras.values()]
            self.box.watch(clips, list(cameras))
            updates.append(self.box.adapt())
        return [update for update in updates if update.accepted]


def test_what_a_camera_has_always_shown_is_not_a_trend_but_what_is_new_is(box):
    site = Site(box)
    assert not site.days(12, door=site.usual, yard=site.usual)
    assert site.days(3, door=lambda: site.usual(0.4), yard=site.usual)
    assert box.auc("Explosion").value > 0.9 > 0.7 > box.auc("Robbery").value
    site.days(30, door=lambda: site.usual(0.4), yard=site.usual)
    assert box.auc("Explosion").value > 0.9


def test_a_camera_that_is_added_later_is_not_a_trend(box):
    site = Site(box)
    site.days(8, door=site.clip)
    assert not site.days(10, door=site.clip, yard=site.usual)


def test_one_camera_of_several_that_is_turned_round_is_not_a_trend(box):
    site = Site(box)
    others = dict.fromkeys(["yard", "gate", "hall"], site.clip)
    site.days(8, door=site.clip, **others)
    assert not site.days(12, door=lambda: site.clip(offset=1.0), **others)


def test_a_repeated_clip_counts_once(box):
    normal = box.setup.normal_halves()[1][:40]
    box.watch([*normal, *[made_up.example("Explosion", 0)] * 40])
    assert "no evidence" in box.adapt().reason


def test_a_rolled_back_trend_is_not_learned_again_but_another_is(box, shipped):
    vetoed = [(box.bundle.graph_state, first_accepted(box).graph_state)]
    box.live("Explosion", 0.3)
    assert "rolled back" in ask_again(box, box.bundle.graph_state, vetoed).reason
    other = shipped.anew()
    first_accepted(other, "Robbery")
    assert ask_again(other, box.bundle.graph_state, vetoed).accepted


def test_the_guard_rejects_a_path_that_drowns_the_trained_class(box, monkeypatch):
    monkeypatch.setattr(adapter, "LEVELS", (20.0,))
    update = [box.live("Explosion", 0.5) for _ in range(2)][-1]
    assert "would lose" in update.reason
    assert update.graph_state is box.bundle.graph_state


def test_a_dismissed_event_stops_alerting_unless_that_is_rolled_back(box):
    loud = made_up.example("Stealing", 9000)
    loud.sequence.features[:, 10] += 12
    box.watch([*box.setup.normal_halves()[1][:40], loud])
    box.segments[-1] = replace(box.segments[-1], verdict=False)
    shipped, update = box.graph_state, box.adapt()
    before, after = (box.scores([loud], k)[0].mean() for k in (shipped, update.graph_state))
    assert after < box.bundle.threshold < before
    assert {change.kind for change in update.changes} == {"altered"}
    assert not ask_again(box, shipped, [(shipped, update.graph_state)]).accepted


def test_a_few_confirmed_events_are_evidence_enough(box):
    box.watch([*box.setup.normal_halves()[1][:60], *box.setup.of("Explosion", "train")[:3]])
    assert not box.adapt().accepted
    box.segments[-3:] = [replace(segment, verdict=True) for segment in box.segments[-3:]]
    assert box.adapt().accepted
    assert box.auc("Explosion").value > box.auc("Explosion", box.bundle.graph_state).value + 0.1


@settings(max_examples=25)
@given(st.integers(0, 99), st.integers(0, 90), st.floats(0, 1), st.sampled_from([0, 0.01, 1, 50]))
def test_any_footage_leaves_a_whole_graph_that_keeps_the_guards_promise(
    shipped, seed, count, share, scale
):
    random, bundle = np.random.default_rng(seed), shipped.bundle
    features = random.normal(size=(count, 4, made_up.WIDTH)) / 6
    features[: int(share * count)] += random.normal(size=made_up.WIDTH) / 4
    cameras = random.choice([1, 3, 100])
    verdicts = random.choice([None, True, False], count, p=[0.9, 0.05, 0.05])
    segments = [
        Segment(f"camera {n % cameras}", 2400.0 * (n + 1), (scale * own).astype("f2"), verdicts[n])
        for n, own in enumerate(random.permutation(features))
    ]
    after = shipped.adapter.update(bundle.graph_state, segments, (), 3 * 86_400).graph_state
    assert np.isfinite(after.concepts).all()
    assert list(map(len, after.graphs[0].levels)) == [6, 5, 3]

    def held_out_auc(graph_state):
        anomalous, normal = (
            runs.means(
                Detector(bundle, graph_state).score_features(runs.features, runs.lengths).overall
            )
            for runs in (bundle.reference.anomalous, bundle.reference.normal)
        )
        return np.mean(anomalous[:, None] >= normal)

    assert held_out_auc(after) >= held_out_auc(bundle.graph_state) - OLD_CLASS_LOSS - 1e-6
