import numpy as np
import pytest

from kgwatch.inference.threshold import Scale, alert_level

AN_HOUR = 360


def peaks(hours, seed=0, shift=0.0, spread=0.5):
    return np.random.default_rng(seed).gumbel(shift, spread, round(hours * AN_HOUR))


@pytest.mark.parametrize("rate", [0.2, 1, 10])
@pytest.mark.parametrize("shift", [2, 6], ids=["scores low", "scores high"])
def test_a_days_footage_gives_the_wanted_rate_on_later_footage(rate, shift):
    level = alert_level(rate, peaks(24, shift=shift))
    measured = (peaks(1000, seed=1, shift=shift) >= level.threshold).sum() / 1000
    assert rate / 2 < measured < rate * 2
    assert level.site_hours == 24


def test_with_no_footage_the_bundles_normal_scores_set_the_rate():
    def normal_scores(count, seed):
        return 1 / (1 + np.exp(6 - np.random.default_rng(seed).exponential(0.7, count)))

    threshold = Scale.fit(normal_scores(2000, 0)).score(alert_level(2).threshold)
    assert 1 < (normal_scores(500 * AN_HOUR, 1) >= threshold).sum() / 500 < 4


def test_a_frequent_anomaly_stays_in_reach():
    footage = peaks(24)
    footage[::3] = 7 + peaks(8, seed=2, spread=0.2)
    level = alert_level(1, footage)
    assert level.capped
    assert level.threshold < footage[::3].min()


def test_a_still_scene_is_not_made_to_alert_on_its_noise():
    noise = peaks(24, shift=-5, spread=0.01)
    assert noise.max() + 0.5 < alert_level(1, noise).threshold


def test_a_graph_that_scores_everything_higher_gets_a_higher_threshold():
    logits = np.random.default_rng(0).normal(-4, 1, 500)
    before, after = (Scale.fit(1 / (1 + np.exp(-x))) for x in (logits, 1.5 * logits + 3))
    same_footage = 1 / (1 + np.exp(-(1.5 * np.log(1 / (1 / before.score(3) - 1)) + 3)))
    assert after.score(3) == pytest.approx(same_footage)


@pytest.mark.parametrize("scores", [[0.0] * 5, [1.0] * 5, [0.3]])
def test_degenerate_normal_scores_leave_a_threshold_that_can_be_reached(scores):
    assert 0 < Scale.fit(np.array(scores)).score(alert_level(0.001).threshold) < 1
