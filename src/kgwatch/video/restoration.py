"""Undoing ordinary camera trouble: darkness, gain noise, changes of exposure and shake."""

from fractions import Fraction

import av
import av.filter
import numpy as np
from PIL import Image

_WHITE, _MOST_GAIN = 160.0, 5.0
CLEAN_NOISE = 2.0  # grey levels of median change that need no filter
_DENOISING = 1.4  # the strength of non-local means, for each grey level of median change
_LEAST_EXPOSURE_CHANGE = 2.0  # grey levels


def brightening(grey: np.ndarray) -> float:
    """The gain that takes a dark picture's highlights to a usual level. 1 for any other picture."""
    highlights = np.sort(grey[::4, ::4], axis=None)[-grey.size // 1600]
    return float(np.clip(_WHITE / (highlights + 1), 1, _MOST_GAIN))


def match_exposure(before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """`before` with the quartiles of `after`, which one moving object hardly changes."""
    old, new = (_quartiles(grey) for grey in (before, after))
    if np.abs(new - old).max() < _LEAST_EXPOSURE_CHANGE:
        return before
    return (before - old[0]) * ((new[1] - new[0] + 1) / (old[1] - old[0] + 1)) + new[0]


def align(before: np.ndarray, after: np.ndarray, down: float, right: float) -> np.ndarray:
    """`before` moved as the whole picture has. What comes into view is taken from `after`."""
    image, matrix = Image.fromarray(before), (1, 0, -right, 0, 1, -down)
    moved = np.asarray(
        image.transform(
            image.size, Image.Transform.AFFINE, matrix, Image.Resampling.BICUBIC, fillcolor=-1000
        )
    )
    return np.where(moved == -1000, after, moved)


def restore(picture: np.ndarray, gain: float, noise: float) -> np.ndarray:
    """Brighten and denoise uint8 RGB. `noise` is the median change between frames, after gain."""
    if gain > 1:
        picture = (picture * np.float32(gain)).clip(max=255).astype(np.uint8)
    if noise <= CLEAN_NOISE:
        return picture
    frame, graph = av.VideoFrame.from_ndarray(picture, "rgb24"), av.filter.Graph()
    graph.threads = 1
    graph.link_nodes(
        graph.add_buffer(None, frame.width, frame.height, frame.format, time_base=Fraction(1)),
        graph.add("format", "yuv420p"),
        graph.add("nlmeans", f"s={min(_DENOISING * noise, 30):.1f}:p=5:r=9"),
        graph.add("format", "rgb24"),
        graph.add("buffersink"),
    ).configure()
    graph.vpush(frame)
    return graph.vpull().to_ndarray()


def _quartiles(grey: np.ndarray) -> np.ndarray:
    levels = np.sort(grey[::2, ::2], axis=None)
    return levels[[len(levels) // 4, 3 * len(levels) // 4]]
