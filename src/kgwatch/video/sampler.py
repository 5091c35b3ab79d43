"""Turning one camera's frames into model input, for training and on the edge alike.

Twice a second the sampler gives a sample: statistics of recent motion, a crop round the activity
and the full frame. The encoder is nearly all of the cost, so an image is taken afresh only when it
is old enough and the picture has changed since; otherwise samples share it, and its embedding.
Motion is cheap to measure, and decides how old is enough.
"""

import statistics
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any, Literal

import numpy as np
from PIL import Image
from pydantic import BaseModel, ConfigDict, Field

from kgwatch.video.crop import Focus, Rectangle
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
from kgwatch.video.restoration import CLEAN_NOISE, brightening, restore

_GREY_WIDTH, _GREY_HEIGHT = 160, 128
_PICTURE_SHORTER_SIDE, _PICTURE_LONGER_SIDE = 360, 1280
_NOISE_SAMPLES = 60
_ACCELERATION = STATISTICS.index("top acceleration")
_BLACK = np.zeros((_GREY_HEIGHT, _GREY_WIDTH), np.float32)
_NO_MOTION = measure_motion(_BLACK, _BLACK, 1)


class Sampling(BaseModel):
    """Everything that decides what the encoder is shown. It is part of the encoder's identity."""

    model_config = ConfigDict(frozen=True, extra="forbid", serialize_by_alias=True)

    revision: Literal[2, 3] = 3
    """Raised with any change to this package that alters its output. Format-1 bundles have 2."""
    crop_side: int = 224
    full_frame_side: int = Field(default=224, alias="scene_side")
    """Pixels along each side of an image."""
    rate: int = 8
    """Ticks a second. Motion is measured on the first frame of each tick."""
    ticks_per_sample: int = Field(default=4, alias="ticks_per_glimpse")
    motion_ticks: int = 8
    crop_ticks: tuple[int, int] = 8, 16
    full_frame_ticks: tuple[int, int] = Field(default=(16, 48), alias="scene_ticks")
    """The least age at which a changed image is taken again: if that is urgent, and if not."""
    longest_ticks: int = 480
    """The age at which an image is taken again even though nothing seems to have changed."""
    changed_cells: int = 4
    changed_levels: float = 8.0
    """A picture has changed when this many cells differ by this many grey levels."""
    new_scene_cells: int = 500
    """A new full frame is urgent when this many cells have changed, or a still spell ends."""
    acceleration_rise: float = Field(default=0.55, alias="stir")
    acceleration_samples: int = Field(default=20, alias="stir_glimpses")
    """A new crop is urgent when acceleration rises this far above its mean in this many samples.
    At twice that, it is taken whatever the last one's age."""

    @property
    def is_format_1(self) -> bool:
        """Those bundles were trained on pictures that were not restored, with no latest crop."""
        return self.revision == 2

    @property
    def reading(self) -> dict[str, Any]:
        """The options with which a `VideoReader` decodes no more than a sampler needs."""
        return {"rate": self.rate, "is_same": None if self.is_format_1 else self._is_same}

    def _is_same(self, first: Frame, second: Frame) -> bool:
        before, after = (_grey(frame) for frame in (first, second))
        difference = brightening(after) * cell_means(np.abs(after - before))
        return bool(np.count_nonzero(difference > self.changed_levels) < self.changed_cells)


@dataclass(eq=False)
class EncoderImage:
    pixels: Callable[[], np.ndarray]
    """Makes (side, side, 3) uint8 RGB. Most images are never encoded, and so never made."""
    tick: int
    cells: np.ndarray
    """The grey levels of the whole picture when the image was taken."""
    embedding: np.ndarray | None = None
    """Filled in by the encoder, once."""


@dataclass(frozen=True)
class Sample:
    time_s: float
    crop: EncoderImage
    latest_crop: EncoderImage
    """The encoder takes this one instead if `crop`, which may be older, looks suspicious."""
    full_frame: EncoderImage
    motion: np.ndarray


class Sampler:
    """Push one camera's frames in order. The model sees nothing under `mask`."""

    def __init__(self, settings: Sampling, mask: Mask = NO_MASK) -> None:
        self.frames: list[Frame] = []
        """Those behind the latest sample: one for each tick, or only the last if nothing moved."""
        self._settings, self._mask = settings, mask
        self._tick, self._due = -1, settings.ticks_per_sample // 2
        self._waiting: list[Frame] = []
        self._measured: tuple[Frame, np.ndarray] | None = None
        self._steps: deque[FrameMotion] = deque(maxlen=settings.motion_ticks)
        self._accelerations: deque[float] = deque(maxlen=settings.acceleration_samples)
        self._focus = Focus(holds=not settings.is_format_1)
        self._sample: Sample | None = None
        self._noises: deque[float] = deque(maxlen=_NOISE_SAMPLES)

    @property
    def noise(self) -> float:
        """The usual change of a still part of the picture from frame to frame, in grey levels."""
        return statistics.median(self._noises) if len(self._noises) >= _NOISE_SAMPLES / 4 else 0

    @property
    def is_still(self) -> bool:
        """Whether nothing has happened in the last second, and there is no noise to keep measuring.

        The flicker of a keyframe moves a few cells, but leaves the picture unchanged.
        """
        if not self._sample or any(step.noise > CLEAN_NOISE for step in self._steps):
            return False
        is_unchanged = self._tick - self._sample.latest_crop.tick >= self._settings.motion_ticks
        return is_unchanged or not self._sample.motion.any()

    @property
    def due_s(self) -> float:
        """When the next sample is due."""
        return self._due / self._settings.rate

    def picture(self) -> np.ndarray:
        """The latest sample's frame as uint8 RGB, reduced, for the encoder and for snapshots."""
        return self.frames[-1].rgb(*_reduced_size(self.frames[-1]))

    def is_due(self, frame: Frame) -> bool:
        """Whether pushing this frame gives a sample. Pushing any other costs next to nothing."""
        return int(frame.time_s * self._settings.rate) >= self._due

    def push(self, frame: Frame) -> Sample | None:
        if (tick := int(frame.time_s * self._settings.rate)) <= self._tick:
            return None
        self._tick = tick
        self._waiting.append(frame)
        if not self.is_due(frame):
            return None
        period = self._settings.ticks_per_sample
        self._due += ((tick - self._due) // period + 1) * period
        return self._take_sample()

    def finish(self) -> Sample | None:
        """The only sample of a video that ended before its first was due."""
        return self._take_sample() if self._waiting and self._sample is None else None

    def samples(self, frames: Iterable[Frame]) -> Iterator[Sample]:
        yield from filter(None, map(self.push, frames))
        if last := self.finish():
            yield last

    def _take_sample(self) -> Sample:
        settings, tick, before = self._settings, self._tick, self._sample
        was_still = not any(step.moves for step in self._steps)
        grey = self._measure_waiting(was_still and not settings.is_format_1)
        frame, cells, motion = self.frames[-1], cell_means(grey), describe_motion(self._steps)
        gain = 1.0 if settings.is_format_1 else brightening(grey)
        self._noises.append(min((step.noise for step in self._steps), default=0))
        noise = 0 if settings.is_format_1 else self._noises[-1]
        rise = self._acceleration_rise(float(motion[_ACCELERATION]))

        def has_changed(image: EncoderImage, least_cells: int = settings.changed_cells) -> bool:
            changed = np.count_nonzero(gain * np.abs(cells - image.cells) > settings.changed_levels)
            return bool(changed >= least_cells)

        def is_stale(image: EncoderImage, ages: tuple[int, int], is_urgent: bool) -> bool:
            age, least_ticks = tick - image.tick, ages[0 if is_urgent else 1]
            return age >= settings.longest_ticks or (age >= least_ticks and has_changed(image))

        @cache
        def cutter() -> Callable[[int, Rectangle | None], np.ndarray]:
            return _cutter(self.picture(), gain, noise, self._mask)

        def take(side: int, box: Rectangle | None = None) -> EncoderImage:
            cut = cutter()  # now, so that no image keeps a whole frame in memory
            return EncoderImage(lambda: cut(side, box), tick, cells)

        def take_crop() -> EncoderImage:
            # In a still picture the crop stays where it was, on whoever may be lying there.
            if not before or has_changed(before.latest_crop):
                self._focus.follow(self._activity(cells), *_reduced_size(frame))
            return take(settings.crop_side, self._focus.square(*_reduced_size(frame)))

        if before is None:
            crop = latest = take_crop()
            full_frame = take(settings.full_frame_side)
        else:
            crop, latest, full_frame = before.crop, before.latest_crop, before.full_frame
            is_sudden = rise > 2 * settings.acceleration_rise and not settings.is_format_1
            ages = (0, 0) if is_sudden else settings.crop_ticks
            if is_stale(crop, ages, rise > settings.acceleration_rise):
                crop = latest = take_crop()
            elif not settings.is_format_1 and has_changed(latest):
                latest = take_crop()
            has_woken = was_still and motion.any() and not settings.is_format_1
            is_urgent = has_woken or has_changed(full_frame, settings.new_scene_cells)
            if is_stale(full_frame, settings.full_frame_ticks, bool(is_urgent)):
                full_frame = take(settings.full_frame_side)
        self._sample = Sample(frame.time_s, crop, latest, full_frame, motion)
        return self._sample

    def _measure_waiting(self, may_skip: bool) -> np.ndarray:
        """Add the motion of the frames since the last sample, and return the last in grey."""
        measure = measure_motion if self._settings.is_format_1 else measure_steadied

        def step_to(frame: Frame, grey: np.ndarray) -> list[FrameMotion]:
            if self._measured is None:
                return []
            earlier, before = self._measured
            if frame.repeats(earlier):
                return [_NO_MOTION]
            return [measure(before, grey, frame.time_s - earlier.time_s)]

        self.frames, self._waiting = self._waiting, []
        *earlier, last = self.frames
        last_grey = self._grey(last)
        if may_skip and earlier and (leap := step_to(last, last_grey)) and not leap[0].moves:
            self._steps += leap * len(self.frames)
            self.frames, self._measured = [last], (last, last_grey)
            return last_grey
        for frame, grey in zip(self.frames, [*map(self._grey, earlier), last_grey], strict=True):
            self._steps += step_to(frame, grey)
            self._measured = frame, grey
        return last_grey

    def _grey(self, frame: Frame) -> np.ndarray:
        return self._mask.apply(_grey(frame))

    def _acceleration_rise(self, acceleration: float) -> float:
        """A camera counts as having been still before its first sample."""
        usual = sum(self._accelerations) / (len(self._accelerations) + 1)
        self._accelerations.append(acceleration)
        return acceleration - usual

    def _activity(self, cells: np.ndarray) -> np.ndarray:
        """Where things move or, failing that, where the picture has slowly become different."""
        steps = list(self._steps)[-self._settings.ticks_per_sample :]
        if any(step.moves for step in steps):
            return np.maximum(np.mean([step.change for step in steps], axis=0) - 1, 0)
        drift = np.abs(cells - self._sample.latest_crop.cells) if self._sample else 0 * cells
        return np.maximum(drift - self._settings.changed_levels / 2, 0)


def _grey(frame: Frame) -> np.ndarray:
    return frame.grey(_GREY_WIDTH, _GREY_HEIGHT).astype(np.float32)


def _reduced_size(frame: Frame) -> tuple[int, int]:
    shorter, longer = sorted((frame.width, frame.height))
    scale = min(1.0, _PICTURE_SHORTER_SIDE / shorter, _PICTURE_LONGER_SIDE / longer)
    return max(1, round(frame.width * scale)), max(1, round(frame.height * scale))


def _cutter(
    picture: np.ndarray, gain: float, noise: float, mask: Mask
) -> Callable[[int, Rectangle | None], np.ndarray]:
    """Cuts square images out of a picture, which is restored when the first is asked for."""
    restored = cache(lambda: Image.fromarray(mask.apply(restore(picture, gain, noise))))
    bicubic = Image.Resampling.BICUBIC
    return lambda side, box: np.asarray(restored().resize((side, side), bicubic, box))
