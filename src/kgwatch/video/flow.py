"""Dense optical flow in NumPy: coarse-to-fine Lucas-Kanade on a grid of cells.

OpenCV would add 170 MB to the edge install, and statistics of motion need no sub-pixel accuracy.
"""

from functools import cache, reduce

import numpy as np

CELL = 4
"""Pixels along one side of a cell, at every level of the pyramid."""
_LEVELS = 3
_DAMPING = 6.0  # in squared grey levels a pixel: flat areas get no flow from noise


def cell_means(image: np.ndarray, side: int = CELL) -> np.ndarray:
    """Average the last two axes over squares. Strided sums beat `reshape().mean()` tenfold."""
    rows = reduce(np.add, (image[..., start::side, :] for start in range(side)))
    return reduce(np.add, (rows[..., start::side] for start in range(side))) / np.float32(
        side * side
    )


def smooth(grid: np.ndarray) -> np.ndarray:
    """Blur the last two axes with a 3x3 binomial kernel."""
    for _ in range(2):
        padded = np.concatenate([grid[..., :1], grid, grid[..., -1:]], axis=-1)
        grid = ((padded[..., :-2] + padded[..., 2:] + 2 * grid) / 4).swapaxes(-1, -2)
    return grid


def enlarge(grid: np.ndarray, times: int) -> np.ndarray:
    return grid.repeat(times, axis=-1).repeat(times, axis=-2)


@cache
def _pixel_grid(height: int, width: int) -> np.ndarray:
    return np.indices((height, width), dtype=np.int32)


def _warp(image: np.ndarray, shift: np.ndarray) -> np.ndarray:
    height, width = image.shape
    y, x = _pixel_grid(height, width) + enlarge(shift.astype(np.int32), CELL)
    return image.take(y.clip(0, height - 1) * width + x.clip(0, width - 1))


def _gradients(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The change in grey level downward, to the right and in time. The border counts as flat."""
    gradients, mean = np.zeros((3, *first.shape), np.float32), (first + second) / 4
    np.subtract(mean[2:], mean[:-2], out=gradients[0, 1:-1])
    np.subtract(mean[:, 2:], mean[:, :-2], out=gradients[1, :, 1:-1])
    np.subtract(second, first, out=gradients[2])
    return gradients


def optical_flow(before: np.ndarray, after: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Estimate how each cell moved between two float32 grey pictures, with sides in 16s.

    Returns the flow, (2, rows, columns) as down and right in pixels, and each cell's mean change
    in grey levels that the flow does not explain.
    """
    pyramid = [np.stack([before, after])]
    for _ in range(_LEVELS - 1):
        pyramid.append(cell_means(pyramid[-1], 2))
    flow = np.zeros((2, *(side // CELL for side in pyramid[-1].shape[1:])), np.float32)
    for level in reversed(range(_LEVELS)):
        first, second = pyramid[level]
        flow = np.rint(flow)
        second = _warp(second, flow)
        gradients = dy, dx, dt = _gradients(first, second)
        products = np.empty((5, *dt.shape), np.float32)
        np.multiply(dy, gradients, out=products[:3])
        np.multiply(dx, gradients[1:], out=products[3:])
        yy, yx, yt, xx, xt = smooth(cell_means(products))
        yy, xx = yy + _DAMPING, xx + _DAMPING
        step = np.stack([yx * xt - xx * yt, yx * yt - yy * xt]) / (yy * xx - yx * yx)
        flow = flow + step.clip(-2, 2)
        if level:
            flow = smooth(enlarge(2 * flow, 2))
    return flow, cell_means(np.abs(dt))
