"""One permutation test, within cameras, of whether a kind of moment has become commoner."""

import numpy as np

SUSPICION_WEIGHT = 1.0
"""Of a moment's rank in suspicion, beside its likeness to the recent moments."""
EXAMPLE_SIGMAS = 1.5
LEAST_EXAMPLES, MOST_EXAMPLES = 12, 48
_TAIL_SIGMAS = 1.0


def find_trend(
    points: np.ndarray,
    scores: np.ndarray,
    ages: np.ndarray,
    cameras: np.ndarray,
    spans: list[int],
    error_rate: float,
) -> tuple[float, np.ndarray]:
    """The p-value, and the numbers of the recent moments that show the change best.

    `points` are the moments as unit vectors. Those younger than a span count as recent.
    The search over the spans is repeated with the ages shuffled within each camera. The examples
    then come from the day of onset that fits best.
    """
    random, shuffled = np.random.default_rng(0), np.tile(ages, (round(2 / error_rate), 1))
    one_hot = (cameras[:, None] == np.unique(cameras)).astype(np.float32)
    for own in one_hot.T.astype(bool):
        shuffled[1:, own] = random.permuted(shuffled[1:, own], axis=1)

    def camera_mean(values: np.ndarray) -> np.ndarray:
        return values @ (one_hot / one_hot.sum(0)) @ one_hot.T

    suspicion = standardise(scores.argsort().argsort().astype(np.float32))

    def search(orders: np.ndarray, span: int) -> tuple[np.ndarray, np.ndarray]:
        """The statistic for each order of the ages, and the first order's saliences."""
        chance = camera_mean((ages < span).astype(np.float32))
        surplus = (orders < span) - chance
        likeness = standardise(surplus @ points @ points.T - surplus)  # none vouches for itself
        salience = standardise(likeness + SUSPICION_WEIGHT * suspicion)
        tail = np.maximum(salience - _TAIL_SIGMAS, 0)
        tail -= camera_mean(tail)
        variance = np.square(tail) @ (chance * (1 - chance)).clip(0) + 1e-3
        # A camera with no past has nothing to be compared with.
        recent = np.where(surplus[0] > 1e-3, salience[0], -np.inf)
        return (surplus * tail).sum(1) / np.sqrt(variance), recent

    best = np.max([search(shuffled, span)[0] for span in spans], axis=0)
    onsets = [search(ages[None], span) for span in range(1, max(spans) + 1)]
    salience = max(onsets, key=lambda found: found[0][0])[1]
    count = np.clip((salience > EXAMPLE_SIGMAS).sum(), LEAST_EXAMPLES, MOST_EXAMPLES)
    examples = np.argsort(-salience, kind="stable")[: min(count, np.isfinite(salience).sum())]
    return float(np.mean(best >= best[0] - 1e-4)), examples


def standardise(values: np.ndarray) -> np.ndarray:
    if not values.size:
        return values
    return (values - values.mean(-1, keepdims=True)) / (values.std(-1, keepdims=True) + 1e-6)
