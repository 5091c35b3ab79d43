"""What the adapter learns with no operator."""

from dataclasses import replace

import numpy as np
import pytest

from kgwatch.adaptation import adapter, graph_edit
from kgwatch.adaptation.changes import changes_between
from kgwatch.adaptation.segments import Segment
from kgwatch.inference.graph_state import GraphState
from kgwatch.inference.reference import Reference
from tests import made_up


@pytest.fixture
def taught(site):
    """It has learned explosions, which are one clip in ten."""
    site.watch(14, door=site.clip)
    site.watch(6, door=site.film(Explosion=0.1))
    site.update = site.box.adapt()
    assert site.update.accepted, site.update.reason
    return site


def test_a_rare_new_class_is_learned_and_named_and_the_old_one_kept(taught):
    box, shipped = taught.box, taught.box.bundle.graph_state
    assert box.auc("Explosion", shipped).value < 0.7 < 0.9 < box.auc("Explosion").value
    assert box.auc("Stealing").value > box.auc("Stealing", shipped).value - 0.02
    changes = changes_between(shipped, box.graph_state)
    assert [(change.kind, change.level) for change in changes] == [("created", n) for n in range(3)]
    assert all(change.concept.startswith("Explosion") for change in changes)
    assert box.graph_state.titles == (
        f"Stealing (or now: {', '.join(taught.update.gained_words)})",
    )
    labels = [box.labels[event] for event in taught.update.evidence]
    assert labels.count("Explosion") > len(labels) / 3


def test_the_same_memory_gives_the_same_graph_even_after_storage(taught):
    box = taught.box
    moments = [Segment.from_bytes(moment.to_bytes()) for moment in box.memory.moments]
    again = box.rule.update(box.bundle.graph_state, replace(box.memory, moments=moments))
    assert again.graph_state.to_bytes() == box.graph_state.to_bytes()
    box.graph_state = GraphState.from_bytes(box.graph_state.to_bytes())
    assert "already knows" in box.adapt().reason


def test_a_second_trend_leaves_the_first_even_when_that_is_long_over(taught):
    taught.watch(28, door=taught.clip)
    assert taught.days(7, door=taught.film(Robbery=0.25))
    assert len(taught.trends) == 2
    assert min(taught.box.auc(label).value for label in ("Explosion", "Robbery")) > 0.9


def test_a_strong_trend_does_not_hide_a_weaker_one_that_begins_with_it(site):
    site.watch(14, door=site.clip)
    site.days(7, door=site.film(Explosion=0.3, Robbery=0.1))
    assert min(site.box.auc(label).value for label in ("Explosion", "Robbery")) > 0.9


def test_a_trend_that_goes_on_is_altered_and_not_created_again(taught):
    before = taught.box.graph_state
    assert taught.days(5, door=taught.film(Explosion=0.2))
    assert len(taught.trends) == 1
    assert "altered" in {change.kind for change in changes_between(before, taught.box.graph_state)}


def test_a_rollback_holds_but_does_not_hide_another_trend(taught):
    taught.roll_back(taught.box.bundle.graph_state)
    assert not taught.days(2, door=taught.film(Explosion=0.2))
    assert taught.days(6, door=taught.film(Explosion=0.2, Robbery=0.25))
    assert taught.box.auc("Robbery").value > 0.9 > 0.75 > taught.box.auc("Explosion").value


def test_a_trend_whose_examples_are_dismissed_is_pruned(taught):
    box, learned = taught.box, taught.box.graph_state
    dismissed = [m for m in box.memory.moments if m.id in taught.update.evidence]
    box.memory = replace(box.memory, reviewed=[replace(m, verdict=False) for m in dismissed])
    assert "dismissed" in box.adapt().reason
    assert {change.kind for change in changes_between(learned, box.graph_state)} == {"pruned"}


def test_what_a_camera_has_always_shown_is_no_trend_and_nor_is_a_new_camera(site):
    site.watch(14, door=site.film(Robbery=0.3))
    assert not site.days(7, door=site.film(Robbery=0.3), yard=site.film(Explosion=0.3))


def test_a_camera_that_is_turned_round_is_no_trend(site):
    site.watch(14, door=site.clip, yard=site.clip)
    assert not site.days(7, door=lambda: site.clip("Explosion", offset=0.5), yard=site.clip)
    assert "scene" in site.box.adapt().reason


def test_one_odd_day_is_no_trend(site):
    site.watch(14, door=site.clip)
    site.watch(1, door=site.film(Explosion=0.7))
    assert not site.days(2, door=site.clip)


def test_a_repeated_clip_counts_once(site):
    site.watch(14, door=site.clip)
    explosion, films = site.clip("Explosion"), iter(range(10_000))
    assert not site.days(5, door=lambda: site.clip() if next(films) % 4 else explosion)


def test_a_harmless_novelty_is_asked_about_but_not_learned(site):
    site.watch(14, door=site.clip)
    site.watch(6, door=site.film(Cleaning=0.2))
    update = site.box.adapt()
    assert not update.accepted
    assert "only a verdict" in update.reason
    assert "Cleaning" in [site.box.labels[event] for event in update.questions]


def test_a_trend_that_no_phrase_describes_gets_no_name(site, monkeypatch):
    monkeypatch.setattr(site.box.bundle, "vocabulary", made_up.vocabulary(without="Explosion"))
    monkeypatch.setattr(adapter, "LEAST_HARM", -9)
    site.watch(14, door=site.clip)
    site.watch(6, door=site.film(Explosion=0.1))
    assert site.box.adapt().gained_words == ()
    assert site.box.graph_state.titles == ("Stealing (or now: an unnamed pattern)",)


@pytest.mark.parametrize(("biases", "accepted"), [(graph_edit.BIASES, True), ((5.0,), False)])
def test_a_bundle_with_no_footage_adapts_and_is_guarded(site, monkeypatch, biases, accepted):
    bundle = site.box.bundle
    monkeypatch.setattr(bundle, "reference", Reference.choose([], bundle.normalizer))
    monkeypatch.setattr(graph_edit, "BIASES", biases)
    assert "too little footage" in site.box.adapt().reason
    site.watch(14, door=site.clip)
    site.watch(6, door=site.film(Explosion=0.1))
    update = site.box.adapt()
    assert update.accepted == accepted, update.reason
    assert accepted or "would begin to alert" in update.reason
    assert site.alerting(site.clip) <= 0.1
    assert np.isfinite(site.box.graph_state.concepts).all()
