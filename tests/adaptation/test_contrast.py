import numpy as np
import pytest

from kgwatch.adaptation.adapter import LEAST_EVIDENCE, LEAST_HARM_EVIDENCE
from kgwatch.adaptation.contrast import find_trend
from kgwatch.adaptation.monitor import Window

WORDS, AGITATION, OTHER = 0, 1, slice(2, 12)


@pytest.mark.parametrize(("raised", "is_harmful"), [(WORDS, True), (AGITATION, False)])
def test_a_trend_is_harmful_by_its_words_and_not_by_being_lively(raised, is_harmful):
    rows = np.random.default_rng(0).normal(size=(400, 32)).astype("f4")
    changed = np.arange(400) < 60
    rows[changed, OTHER] += 1.5
    rows[changed, raised] += 1.5
    nobody = np.zeros(400, bool)
    ages = np.where(np.arange(400) < 200, 0, np.inf)
    window = Window(rows, ages, np.zeros(400, int), nobody, nobody)
    trend = find_trend(window, np.zeros(400), rows[:, WORDS], rows[:, AGITATION])
    assert trend.excess.evidence > LEAST_EVIDENCE
    assert changed[trend.members].mean() > 0.9
    assert (trend.harm_evidence > LEAST_HARM_EVIDENCE) == is_harmful


def test_a_trend_that_has_ended_does_not_name_the_next():
    rows = np.random.default_rng(0).normal(size=(400, 32)).astype("f4")
    ages = np.r_[np.zeros(150), np.full(50, 12), np.full(200, np.inf)]
    current, ended = slice(0, 20), slice(150, 200)
    rows[current, :6] += 3
    rows[ended, 3:9] += 3
    nobody, level = np.zeros(400, bool), np.zeros(400)
    trend = find_trend(Window(rows, ages, np.zeros(400, int), nobody, nobody), level, level, level)
    assert trend.members[ended].mean() > 0.8
    assert trend.drift[:3].min() > trend.drift[6:9].max()
