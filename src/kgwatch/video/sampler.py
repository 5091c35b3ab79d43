"""Turning one camera's frames into model input, for training and on the edge alike.

Twice a second the sampler gives a sample: statistics of recent motion, a crop round the activity
and the whole scene. The encoder is nearly all of the cost, so an image is taken afresh only when it
is old enough and the picture has changed since; otherwise samples share it, and its embedding.
Motion is cheap to measure, and decides how old is enough.
"""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from typing import Literal

import numpy as np
from PIL import Image
from pydantic import BaseModel, ConfigDict, Field

from kgwatch.video.crop import Rectangle, busiest_square
from kgwatch.video.flow import cell_means
from kgwatch.video.frame import Frame
from kgwatch.video.mask import NO_MASK, Mask
from kgwatch.video.motion import (
    STATISTICS,
    FrameMotion,
    describe_motion,
    measure_motion,
    measure_steadied,
)
from kgwatch.video.restoration import brightening, restore

_GREY_WIDTH, _GREY_HEIGHT = 160, 128
_PICTURE_SHORTER_SIDE, _PICTURE_LONGER_SIDE = 360, 1280
_ACCELERATION = STATISTICS.index("top acceleration")


class Sampling(BaseModel):
    """Everything that decides what the encoder is shown. It is part of the encoder's identity."""

    model_config = ConfigDict(frozen=True, extra="forbid", serialize_by_alias=True)

    revision: Literal[2, 3] = 3
    """Raised with any change to this package that alters its output. From 3 on, pictures are
    restored; format-1 bundles have 2."""
    crop_side: int = 224
    scene_side: int = 224
    """Pixels along each side of an image."""
    rate: int = 8
    """Ticks a second. Motion is measured on the first frame of each tick."""
    ticks_per_sample: int = Field(default=4, alias="ticks_per_glimpse")
    motion_ticks: int = 8
    crop_ticks: tuple[int, int] = 4, 4
    scene_ticks: tuple[int, int] = 16, 32
    """The least age at which a changed view is taken again: if that is urgent, and if not."""
    longest_ticks: int = 480
    """The age at which an image is taken again even though nothing seems to have changed."""
    changed_cells: int = 4
    changed_levels: float = 8.0
    """A picture has changed when this many cells differ by this many grey levels."""
    new_scene_cells: int = 500
    """A new scene is urgent when this many cells have changed."""
    acceleration_rise: float = Field(default=0.2, alias="stir")
    acceleration_samples: int = Field(default=20, alias="stir_glimpses")
    """A new crop is urgent when acceleration rises this far above its mean in this many samples."""


@dataclass(eq=False)
class EncoderImage:
    pixels: np.ndarray
    """(side, side, 3) uint8 RGB."""
    tick: int
    cells: np.ndarray
    """The grey levels of the whole picture when the image was taken."""
    embedding: np.ndarray | None = None
    """Filled in by the encoder, once."""


@dataclass(frozen=True)
class Sample:
    time_s: float
    picture: np.ndarray
    """uint8 RGB as the frame shows it, for snapshots and clips."""
    crop: EncoderImage
    scene: EncoderImage
    motion: np.ndarray


class Sampler:
    """Push one camera's frames in order. The model sees nothing under `mask`."""

    def __init__(self, settings: Sampling, mask: Mask = NO_MASK) -> None:
        self._settings = settings
        self._mask = mask
        self._restores = settings.revision >= 3
        self._steps: deque[FrameMotion] = deque(maxlen=settings.motion_ticks)
        self._latest: tuple[Frame, np.ndarray] | None = None
        self._due = settings.ticks_per_sample // 2
        self._accelerations: deque[float] = deque(maxlen=settings.acceleration_samples)
        self._focus = np.zeros(0)
        self._crop: EncoderImage | None = None
        self._scene: EncoderImage | None = None

    def push(self, frame: Frame) -> Sample | None:
        tick = self._tick_of(frame)
        if self._latest and tick <= self._tick_of(self._latest[0]):
            return None
        grey = self._mask.apply(frame.grey(_GREY_WIDTH, _GREY_HEIGHT)).astype(np.float32)
        if self._latest:
            before, grey_before = self._latest
            measure = measure_steadied if self._restores else measure_motion
            self._steps.append(measure(grey_before, grey, frame.time_s - before.time_s))
        self._latest = frame, grey
        if tick < self._due:
            return None
        period = self._settings.ticks_per_sample
        self._due += ((tick - self._due) // period + 1) * period
        return self._sample(frame, grey)

    def finish(self) -> Sample | None:
        """The only sample of a video that ended before its first was due."""
        return self._sample(*self._latest) if self._latest and self._crop is None else None

    def samples(self, frames: Iterable[Frame]) -> Iterator[Sample]:
        yield from filter(None, map(self.push, frames))
        if last := self.finish():
            yield last

    def _tick_of(self, frame: Frame) -> int:
        return int(frame.time_s * self._settings.rate)

    def _sample(self, frame: Frame, grey: np.ndarray) -> Sample:
        settings, tick, cells = self._settings, self._tick_of(frame), cell_means(grey)
        gain = brightening(grey) if self._restores else 1.0
        shorter, longer = sorted((frame.width, frame.height))
        scale = min(1.0, _PICTURE_SHORTER_SIDE / shorter, _PICTURE_LONGER_SIDE / longer)
        width, height = max(1, round(frame.width * scale)), max(1, round(frame.height * scale))
        picture = frame.rgb(width, height)

        motion = describe_motion(self._steps)
        is_accelerating = self._is_accelerating(float(motion[_ACCELERATION]))

        def has_changed(image: EncoderImage, least_cells: int = settings.changed_cells) -> bool:
            changed = np.count_nonzero(gain * np.abs(cells - image.cells) > settings.changed_levels)
            return bool(changed >= least_cells)

        def is_stale(image: EncoderImage, ages: tuple[int, int], is_urgent: bool) -> bool:
            age, least_ticks = tick - image.tick, ages[0 if is_urgent else 1]
            return age >= settings.longest_ticks or (age >= least_ticks and has_changed(image))

        @cache
        def restored() -> Image.Image:
            noise = min((step.noise for step in self._steps), default=0) if self._restores else 0
            return Image.fromarray(self._mask.apply(restore(picture, gain, noise)))

        def take(side: int, box: Rectangle | None = None) -> EncoderImage:
            resized = restored().resize((side, side), Image.Resampling.BICUBIC, box)
            return EncoderImage(np.asarray(resized), tick, cells)

        if self._crop is None or is_stale(self._crop, settings.crop_ticks, is_accelerating):
            # In a still picture the crop stays where it was, on whoever may be lying there.
            if self._crop is None or has_changed(self._crop):
                self._focus = self._activity(cells)
            self._crop = take(settings.crop_side, busiest_square(self._focus, width, height))
        if self._scene is None or is_stale(
            self._scene, settings.scene_ticks, has_changed(self._scene, settings.new_scene_cells)
        ):
            self._scene = take(settings.scene_side)
        return Sample(frame.time_s, picture, self._crop, self._scene, motion)

    def _is_accelerating(self, acceleration: float) -> bool:
        """A camera counts as having been still before its first sample."""
        usual = sum(self._accelerations) / (len(self._accelerations) + 1)
        self._accelerations.append(acceleration)
        return acceleration > usual + self._settings.acceleration_rise

    def _activity(self, cells: np.ndarray) -> np.ndarray:
        """Where things move or, failing that, where the picture has slowly become different."""
        steps = list(self._steps)[-self._settings.ticks_per_sample :]
        if any(step.moving.any() for step in steps):
            return np.maximum(np.mean([step.change for step in steps], axis=0) - 1, 0)
        drift = np.abs(cells - self._crop.cells) if self._crop else np.zeros_like(cells)
        return np.maximum(drift - self._settings.changed_levels / 2, 0)
