import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from kgwatch.adaptation.ridge import RIDGE, Ridge


@settings(max_examples=20)
@given(st.integers(2, 150), st.integers(1, 40), st.integers(0, 99))
def test_a_held_out_prediction_is_that_of_a_fit_without_the_row(size, width, seed):
    random = np.random.default_rng(seed)
    rows, target = random.normal(size=(size, width)).astype("f4"), random.normal(size=size)
    target -= target.mean()
    ridge, centred = Ridge(rows), rows - rows.mean(0)
    penalty = RIDGE * np.square(centred).sum(1).mean() * np.eye(width)

    def fit(kept):
        return np.linalg.solve(
            centred[kept].T @ centred[kept] + penalty, target[kept] @ centred[kept]
        )

    each = np.arange(size)
    np.testing.assert_allclose(ridge.direction(target), fit(each), atol=1e-4)
    expected = [centred[row] @ fit(each != row) for row in each]
    np.testing.assert_allclose(ridge.held_out(target), expected, atol=1e-4)
