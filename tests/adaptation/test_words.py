import numpy as np
import pytest

from kgwatch.adaptation.words import nearest, supported_phrases
from tests import made_up


@pytest.mark.parametrize(("metric", "row"), [("euclidean", 0), ("cosine", 1), ("dot", 2)])
def test_each_metric_has_its_own_nearest(metric, row):
    entries = np.array([[1.0, 0.3], [3.0, 0.0], [9.0, 9.0]])
    assert nearest(np.array([[1.0, 0.0]]), entries, metric, 1) == [[row]]


def test_a_phrase_needs_the_support_of_many_examples():
    vocabulary = made_up.vocabulary()
    rows = np.array([made_up.example("Robbery", n).sequence.features.mean(0) for n in range(12)])
    assert all(phrase.startswith("Robbery") for phrase in supported_phrases(vocabulary, rows)[:3])
    assert not supported_phrases(vocabulary, rows[:2])
    assert not supported_phrases(vocabulary, rows, picked_from=10 * rows)
    one_outlier = np.vstack([50 * rows[:1], np.zeros((11, made_up.WIDTH))])
    assert not supported_phrases(vocabulary, one_outlier)


def test_a_phrase_that_no_other_agrees_with_names_nothing_however_much_it_rises():
    vocabulary = made_up.vocabulary()
    vocabulary.vectors[0] = np.eye(made_up.WIDTH)[-1]
    rows = np.array([made_up.example("Robbery", n).sequence.features.mean(0) for n in range(12)])
    phrases = supported_phrases(vocabulary, rows + 5 * vocabulary.vectors[0])
    assert phrases
    assert vocabulary.phrases[0] not in phrases
