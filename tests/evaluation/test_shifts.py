from dataclasses import replace

import numpy as np

from kgwatch.adaptation.settings import AdaptSettings
from kgwatch.evaluation.simulation import tuning
from kgwatch.evaluation.simulation.shifts import before_shift, replay, run_shift
from tests import made_up


def test_a_shift_drops_the_static_model_and_the_adapting_one_recovers():
    result = run_shift(made_up.setup(), ("Stealing", "Explosion"), 0.5)
    assert [step.trend for step in result.steps] == ["Stealing"] * 5 + ["Explosion"] * 15
    assert result.static_auc < 0.7 < 0.9 < min(result.old_static_auc, result.adapted_auc)
    assert result.retrained_auc > 0.9
    assert result.gain_interval[0] > 0


def test_the_bundle_owes_nothing_to_the_new_class_or_the_streamed_normals():
    setup = made_up.setup()
    kept, streamed = setup.normal_halves()
    assert not {e.video.group for e in kept} & {e.video.group for e in streamed}
    alone = setup.deploy_on([*setup.of("Stealing", "train", "val"), *kept], setup.graphs[:1])
    assert before_shift(setup, "Stealing").bundle.id == alone.bundle.id


def test_the_papers_rule_takes_the_top_k_after_a_fall_and_replaces_diverging_nodes():
    setup = made_up.setup("paper", steps=150, learning_rate=3e-3)
    literal = AdaptSettings(window=128, lag=2, patience=1)
    box = before_shift(replace(setup, adapt=literal), "Stealing")
    weights = [value.clone() for value in box.trained.network.state_dict().values()]
    assert not box.live("Stealing", 0.3).accepted
    assert not box.live("Stealing", 0.9).accepted, "a rising mean changes nothing"
    steps = replay(box, ["Explosion"] * 14, 0.3)
    kinds = {change.kind for step in steps for change in step.changes}
    assert kinds == {"altered", "pruned", "created"}
    assert list(map(len, box.graph_state.graphs[0].levels)) == [6, 5, 3]
    assert all(map(np.array_equal, weights, box.trained.network.state_dict().values(), strict=True))


def test_tuning_never_sees_the_test_split_and_prefers_a_window_that_works(monkeypatch):
    setup = made_up.setup()
    tested = {example.video.name for example in setup.examples if example.video.split == "test"}
    assert not tested & {e.video.name for e in tuning.without_test_split(setup.examples)}
    monkeypatch.setattr(tuning, "MOMENTS_A_DAY", (64,))
    monkeypatch.setattr(tuning, "LAGS", (14,))
    narrow = replace(setup, adapt=setup.adapt.model_copy(update={"window": 16}))
    best, trials = tuning.choose([tuning.try_settings(narrow, ("Stealing", "Explosion"), 0.1)])
    assert (best.window, len(trials)) == (896, 2)
