from itertools import count

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from kgwatch.adaptation.collector import Collector
from kgwatch.adaptation.segments import Memory
from kgwatch.adaptation.settings import AdaptSettings

MINUTES = AdaptSettings(window=60, lag=1, period_s=3600)


def collect(logits, rows=None, active=None):
    """Two samples a second, in slots of a minute. A row's first column is its number."""
    collector, ids = Collector("door", 1, MINUTES), map(str, count())
    for number, logit in enumerate(logits):
        row = np.float32([number / 1024, 0 if rows is None else rows[number]])
        is_active = active is None or active[number]
        collector.add(number / 2, row, logit, is_active, lambda _: next(ids))
    collector.interrupt()
    collector.end_slot()
    return Memory.of(0, collector.take(), (), ())


def numbers(segment):
    return (1024 * segment.features[:, 0].astype(float)).round().tolist()


def test_a_short_incident_and_a_short_novelty_are_remembered_whole():
    logits, rows = np.zeros(360), np.zeros(360)
    logits[50:54], rows[300:304] = 9, 3
    first, _, third = collect(logits - np.arange(360) / 100, rows).moments
    assert numbers(first) == list(range(43, 59))
    assert set(range(300, 304)) < set(numbers(third))


def test_an_idle_camera_leaves_nothing():
    memory = collect(np.arange(300), active=np.zeros(300, bool))
    assert not memory.moments
    assert not memory.usual


@given(st.integers(0, 2**16), st.integers(1, 700))
def test_a_slot_leaves_at_most_one_moment_and_one_usual_segment(seed, samples):
    random = np.random.default_rng(seed)
    memory = collect(random.normal(size=samples), active=random.random(samples) < 0.3)
    assert max(len(memory.usual), len(memory.moments)) <= -(-samples // 120)
    for segment in (*memory.usual, *memory.moments):
        assert set(np.diff(numbers(segment))) <= {1}
