"""What a still frame cannot show: statistics of how things moved in the last second."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from kgwatch.video.flow import cell_means, optical_flow
from kgwatch.video.restoration import align, brightening, match_exposure

STATISTICS = (
    "moving area",
    "overall change",
    "strongest change",
    "speed",
    "top speed",
    "speed for its size",
    "vertical speed",
    "horizontal speed",
    "downward movement",
    "acceleration",
    "top acceleration",
    "jerky movement",
    "twisting movement",
    "opposing movement",
    "back-and-forth movement",
    "movement on the spot",
    "flicker",
    "burst of movement",
    "slowing down",
    "flash",
    "camera shake",
)
"""The order of `describe_motion`'s values. Each is zero for a still picture."""

_AGITATED = {
    "moving area": 0.8,
    "top acceleration": 0.8,
    "flicker": 0.8,
    "jerky movement": 0.2,
    "twisting movement": 0.2,
    "back-and-forth movement": 0.2,
    "movement on the spot": 0.2,
}
"""The motion that violent events have in common, with the spread of a logarithm or of a share."""
_NOISE = 2.0  # grey levels by which a still cell changes between frames
_NOISE_MARGIN = 1.4  # two standard deviations of a cell that holds only noise
_FLICKERING_CELLS = 1  # what compression or a clock stirs in a still picture
_LEAST_SHAKE = 0.25  # pixels
_SURELY_MOVING = 8.0  # grey levels above the noise


@dataclass(frozen=True)
class FrameMotion:
    """The movement between two frames, on the grid of cells."""

    change: np.ndarray
    """Grey levels above the picture's median change."""
    moving: np.ndarray
    """From 0 for a still cell to 1."""
    velocity: np.ndarray
    """(2, rows, columns) pixels a second, down and right, without the camera's own movement."""
    unexplained: np.ndarray
    shake: np.ndarray
    """The camera's own velocity."""
    flash: float
    noise: float
    """The median change in grey levels."""

    @cached_property
    def moves(self) -> bool:
        return bool(self.moving.any())


def measure_motion(
    before: np.ndarray, after: np.ndarray, seconds: float, margin: float = 1, least_cells: int = 0
) -> FrameMotion:
    """A cell has changed by as much as it passes `margin` times the median change.

    A picture in which no more than `least_cells` move is still.
    """
    difference = after - before
    change = cell_means(np.abs(difference))
    noise = float(_median(change))
    change = np.maximum(change - margin * noise, 0)
    moving = ((change - _NOISE) / _SURELY_MOVING).clip(0, 1)
    flash = abs(float(difference.mean()))
    if moving.sum() <= least_cells:
        nothing = np.zeros((2, *change.shape), np.float32)
        return FrameMotion(change, nothing[0], nothing, nothing[0], np.zeros(2), flash, noise)
    flow, unexplained = optical_flow(before, after)
    velocity = flow / np.float32(seconds)
    shake = _median(velocity)
    velocity -= shake[:, None, None]
    return FrameMotion(change, moving, velocity, unexplained, shake, flash, noise)


def measure_steadied(before: np.ndarray, after: np.ndarray, seconds: float) -> FrameMotion:
    """Without what darkness, a change of exposure or a shaking camera would add or take away."""
    gain = np.float32(brightening(after))
    before, after = match_exposure(before, after) * gain, after * gain
    limits = _NOISE_MARGIN, _FLICKERING_CELLS
    motion = measure_motion(before, after, seconds, *limits)
    if np.abs(shift := motion.shake * seconds).max() < _LEAST_SHAKE:
        return motion
    return measure_motion(align(before, after, *shift), after, seconds, *limits)


def describe_motion(steps: Sequence[FrameMotion]) -> np.ndarray:
    """One float32 value for each of `STATISTICS`, over consecutive steps."""
    if not any(step.moves for step in steps):
        return np.zeros(len(STATISTICS), np.float32)
    change = np.stack([step.change for step in steps])
    moving = np.stack([step.moving for step in steps])
    velocity = np.stack([step.velocity for step in steps], axis=1)
    speed = _length(velocity)

    def where_moving(values: np.ndarray) -> float:
        return (values * moving).sum() / (moving.sum() + 1)

    mean_speed = where_moving(speed)
    in_speeds = mean_speed + 2
    cells = moving.sum() / len(steps)
    energy = (speed * moving).sum(axis=(1, 2))
    momentum = velocity * moving
    # The first step has no predecessor, and counts as steady.
    acceleration = _length(np.diff(velocity, axis=1, prepend=velocity[:, :1])) * moving
    mean_acceleration = acceleration.sum() / (moving[1:].sum() + 1)
    twist = where_moving(_length(np.concatenate(np.gradient(velocity, axis=(2, 3)))))
    early, late = energy[: (len(steps) + 1) // 2].mean(), energy[len(steps) // 2 :].mean()

    def cancelled_out(net: np.ndarray) -> float:
        return (energy.sum() - _length(net).sum()) / (energy.sum() + 10)

    values = {
        "moving area": np.log1p(cells),
        "overall change": np.log1p(change.mean()),
        "strongest change": np.log1p(_mean_of_top(change, 12)),
        "speed": np.log1p(mean_speed),
        "top speed": np.log1p(_mean_of_top(speed * moving, 6)),
        "speed for its size": np.log1p(mean_speed / np.sqrt(cells + 1)),
        "vertical speed": np.log1p(where_moving(np.abs(velocity[0]))),
        "horizontal speed": np.log1p(where_moving(np.abs(velocity[1]))),
        "downward movement": where_moving(velocity[0]) / in_speeds,
        "acceleration": np.log1p(mean_acceleration),
        "top acceleration": np.log1p(_mean_of_top(acceleration, 6)),
        "jerky movement": mean_acceleration / in_speeds,
        "twisting movement": twist / in_speeds,
        "opposing movement": cancelled_out(momentum.sum(axis=(2, 3))),
        "back-and-forth movement": cancelled_out(momentum.sum(axis=1)),
        "movement on the spot": cells / (moving.max(axis=0).sum() + 1),
        "flicker": np.log1p(where_moving(np.stack([step.unexplained for step in steps]))),
        "burst of movement": energy.std() / (energy.mean() + 10),
        "slowing down": np.log1p(early / 10) - np.log1p(late / 10),
        "flash": np.log1p(max(step.flash for step in steps)),
        "camera shake": np.log1p(np.mean([_length(step.shake) for step in steps])),
    }
    return np.array([values[name] for name in STATISTICS], np.float32)


def agitation(motion: np.ndarray) -> np.ndarray:
    """One value for each row of statistics: 0 for a still picture, about 3 for passers-by."""
    columns = [motion[:, STATISTICS.index(name)] / spread for name, spread in _AGITATED.items()]
    return np.mean(columns, axis=0)


def is_moving(motion: np.ndarray) -> np.ndarray:
    """For each row of statistics, whether more than two cells move."""
    return motion[:, STATISTICS.index("moving area")] > np.log1p(2)


def _median(grids: np.ndarray) -> np.ndarray:
    """Over the last two axes. On grids this small, `np.median` takes four times as long."""
    cells = np.sort(grids.reshape(*grids.shape[:-2], -1))
    return cells[..., cells.shape[-1] // 2]


def _length(vectors: np.ndarray) -> np.ndarray:
    return np.sqrt((vectors * vectors).sum(axis=0))


def _mean_of_top(grids: np.ndarray, count: int) -> float:
    return np.partition(grids.reshape(len(grids), -1), -count)[:, -count:].mean()
