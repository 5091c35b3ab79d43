"""Finding the square of a picture in which most is happening."""

import numpy as np

Rectangle = tuple[float, float, float, float]
"""Left, top, right and bottom."""

_SIDES = (0.33, 0.45, 0.6, 0.8, 1.0)  # of the picture's shorter side
_SIZE_PENALTY = 0.6  # a square twice as wide must hold 2 ** 0.6 times the activity
_MARGIN = 1.15


def busiest_square(activity: np.ndarray, width: int, height: int) -> Rectangle:
    """The square, in pixels of a width x height picture, that best frames a grid of activity."""
    rows, columns = activity.shape
    shorter = min(width, height)
    activity = activity + 1e-6
    totals = np.pad(activity.cumsum(0, dtype=np.float64).cumsum(1), ((1, 0), (1, 0)))
    candidates = []
    for side in _SIDES:
        tall = max(1, round(side * shorter / height * rows))
        wide = max(1, round(side * shorter / width * columns))
        strips = totals[tall:] - totals[:-tall]
        sums = strips[:, wide:] - strips[:, :-wide]
        top, left = divmod(int(sums.argmax()), sums.shape[1])
        candidates.append((sums[top, left] / side**_SIZE_PENALTY, side, top, left, tall, wide))
    _, side, top, left, tall, wide = max(candidates)

    inside = activity[top : top + tall, left : left + wide]
    centre_y = (top + np.average(np.arange(tall) + 0.5, weights=inside.sum(1))) / rows * height
    centre_x = (left + np.average(np.arange(wide) + 0.5, weights=inside.sum(0))) / columns * width
    pixels = max(1, round(min(1.0, side * _MARGIN) * shorter))
    x = int(np.clip(round(centre_x - pixels / 2), 0, width - pixels))
    y = int(np.clip(round(centre_y - pixels / 2), 0, height - pixels))
    return x, y, x + pixels, y + pixels
