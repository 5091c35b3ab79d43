"""Finding the square of a picture in which most is happening."""

import numpy as np

type Rectangle = tuple[float, float, float, float]
"""Left, top, right and bottom."""

_SIDES = (0.33, 0.45, 0.6, 0.8, 1.0)  # of the picture's shorter side
_SIZE_PENALTY = 0.6  # a square twice as wide must hold 2 ** 0.6 times the activity
_MARGIN = 1.15
_FAR_WEAKER, _FADING = 1 / 3, 0.9  # the second for each new crop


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


class Focus:
    """Where one camera's crop lies.

    As a fall dies down, the last thing to move is a hand or a foot. So the crop does not close in
    on activity that lies inside it and is far weaker than the activity that put it there.
    """

    def __init__(self, holds: bool) -> None:
        self._holds = holds
        self._activity = np.zeros(0)
        self._strength = 0.0

    def follow(self, activity: np.ndarray, width: int, height: int) -> None:
        self._strength *= _FADING
        if self._holds and activity.sum() < _FAR_WEAKER * self._strength:
            left, top, right, bottom = self.square(width, height)
            x, y = np.reshape(busiest_square(activity, width, height), (2, 2)).mean(0)
            if left <= x <= right and top <= y <= bottom:
                return
        self._activity, self._strength = activity, max(self._strength, float(activity.sum()))

    def square(self, width: int, height: int) -> Rectangle:
        return busiest_square(self._activity, width, height)
