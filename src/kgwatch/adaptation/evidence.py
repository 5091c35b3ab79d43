"""One permutation test, within cameras, of whether a kind of moment has become commoner."""

import numpy as np

SUSPICION_WEIGHT = 1.0
"""Of a moment's rank in suspicion, beside its likeness to the recent moments."""
EXAMPLE_SIGMAS = 1.5
LEAST_EXAMPLES, MOST_EXAMPLES = 4, 48
_TAIL_SIGMAS = 1.0
_REFINEMENTS = 2


def find_trend(
    points: np.ndarray,
    scores: np.ndarray,
    ages: np.ndarray,
    cameras: np.ndarray,
    spans: list[int],
    permutations: int,
) -> tuple[float, np.ndarray]:
    """The p-value, and the numbers of the recent moments that show the change best.

    `points` are the moments as unit vectors. Those younger than a span count as recent.
    The whole search, over every span, is repeated with the ages shuffled within each camera.
    """
    random, shuffled = np.random.default_rng(0), np.tile(ages, (1 + permutations, 1))
    one_hot = (cameras[:, None] == np.unique(cameras)).astype(np.float32)
    for own in one_hot.T.astype(bool):
        shuffled[1:, own] = random.permuted(shuffled[1:, own], axis=1)

    def camera_mean(values: np.ndarray) -> np.ndarray:
        return values @ (one_hot / one_hot.sum(0)) @ one_hot.T

    suspicion = standardise(scores.argsort().argsort().astype(np.float32))
    statistics, saliences = [], []
    for span in spans:
        chance = camera_mean((ages < span).astype(np.float32))
        surplus = (shuffled < span) - chance
        salience = standardise(_likeness(points, surplus) + SUSPICION_WEIGHT * suspicion)
        tail = np.maximum(salience - _TAIL_SIGMAS, 0)
        tail -= camera_mean(tail)
        variance = np.square(tail) @ (chance * (1 - chance)).clip(0) + 1e-3
        statistics.append((surplus * tail).sum(1) / np.sqrt(variance))
        # A camera with no past has nothing to be compared with.
        saliences.append(np.where(surplus[0] > 1e-3, salience[0], -np.inf))
    best = np.max(statistics, axis=0)
    salience = saliences[np.argmax(statistics, axis=0)[0]]
    examples = _highest(salience)
    for _ in range(_REFINEMENTS):
        chosen = np.isin(np.arange(len(ages)), examples).astype(np.float32)
        examples = _highest(np.where(np.isfinite(salience), _likeness(points, chosen), -np.inf))
    return float(np.mean(best >= best[0] - 1e-4)), examples


def standardise(values: np.ndarray) -> np.ndarray:
    if not values.size:
        return values
    return (values - values.mean(-1, keepdims=True)) / (values.std(-1, keepdims=True) + 1e-6)


def _likeness(points: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Each point's weighted sum of cosines with the others. It cannot vouch for itself."""
    return standardise(weights @ points @ points.T - weights)


def _highest(salience: np.ndarray) -> np.ndarray:
    count = np.clip((salience > EXAMPLE_SIGMAS).sum(), LEAST_EXAMPLES, MOST_EXAMPLES)
    return np.argsort(-salience, kind="stable")[: min(count, np.isfinite(salience).sum())]
