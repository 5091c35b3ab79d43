"""Areas of a camera's picture that are painted grey."""

from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageDraw

type Polygon = tuple[tuple[float, float], ...]
"""Corners as (x, y), in fractions of the picture from its top left."""

_GREY = 128


class Mask:
    """Covers what lies in any of `masks` and, if there are `zones`, what lies in none of those."""

    def __init__(self, masks: Sequence[Polygon] = (), zones: Sequence[Polygon] = ()) -> None:
        self._masks = masks
        self._zones = zones
        self._covered: dict[tuple[int, int], np.ndarray] = {}

    def apply(self, pixels: np.ndarray) -> np.ndarray:
        """A grey or RGB picture of any size, covered. The original is not changed."""
        if not (self._masks or self._zones):
            return pixels
        pixels = pixels.copy()
        pixels[self.covered(*pixels.shape[:2])] = _GREY
        return pixels

    def covered(self, height: int, width: int) -> np.ndarray:
        """(height, width) bool. A pixel on a polygon's edge counts as inside it."""
        if (height, width) not in self._covered:
            canvas = Image.new("1", (width, height), bool(self._zones))
            for polygons, fill in ((self._zones, False), (self._masks, True)):
                for polygon in polygons:
                    corners = [(int(x * width), int(y * height)) for x, y in polygon]
                    ImageDraw.Draw(canvas).polygon(corners, fill)
            self._covered[height, width] = np.array(canvas)
        return self._covered[height, width]


NO_MASK = Mask()


def rectangle(left: float, top: float, right: float, bottom: float) -> Polygon:
    return (left, top), (right, top), (right, bottom), (left, bottom)
