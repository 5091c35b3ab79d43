"""The int8 image encoder that ships: from samples to feature rows, without torch."""

import itertools
import os
import threading
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

import numpy as np

from kgwatch.inference.feature_spec import read_spec
from kgwatch.inference.runtime import CompiledModel
from kgwatch.inference.vocabulary import unit
from kgwatch.video.decode import Frame, VideoReader
from kgwatch.video.sampler import EncoderImage, Sample, Sampler, Sampling

MODEL_FILE, PHRASES_FILE = "image.xml", "phrases.npz"
DEVICE_VARIABLE = "KGWATCH_DEVICE"
_SAMPLES_AT_ONCE = 32
_MOST_THREADS = 8
_SUSPICIOUS_LOGIT = 1.0


class Encoder:
    """Several threads may embed at once, each its own cameras' samples."""

    precision = "int8"

    def __init__(self, folder: Path, threads: int | None = None) -> None:
        self.spec = read_spec(folder)
        self.sampling = self.spec.sampling or Sampling()
        self.threads = threads or min(os.process_cpu_count() or 1, _MOST_THREADS)
        self._folder = folder
        self._models: dict[int, CompiledModel] = {}
        self._phrases = [] if self.sampling.is_format_1 else _read_phrases(folder)
        self._loading = threading.Lock()
        self._workers = ThreadPoolExecutor(self.threads, "encoder")
        self._starters = ThreadPoolExecutor(self.threads, "sample")

    def load(self) -> None:
        """Compile the model now, and not on its first use, which a cached run never reaches."""
        for side in (self.sampling.crop_side, self.sampling.full_frame_side):
            self._model(side)

    def _model(self, side: int) -> CompiledModel:
        """For one image of one size: a fixed shape is faster than any batch."""
        with self._loading:
            if side not in self._models:
                path, shape = self._folder / MODEL_FILE, [1, side, side, 3]
                device = (os.environ.get(DEVICE_VARIABLE) or "CPU").upper()
                weights = self.spec.weights
                self._models[side] = CompiledModel(path, self.threads, shape, device, weights)
            return self._models[side]

    def embed(self, samples: Sequence[Sample]) -> np.ndarray:
        """(samples, features) float32. An image that samples share is encoded once."""
        self._fill(image for sample in samples for image in (sample.crop, sample.full_frame))
        crops = [self._chosen_crop(sample) for sample in samples]
        self._fill(crops)
        rows = [
            np.concatenate([crop.embedding, sample.full_frame.embedding, sample.motion])
            for crop, sample in zip(crops, samples, strict=True)
        ]
        return np.array(rows, np.float32)

    def start(self, sample: Sample) -> Future[object] | None:
        """Encode in the background what `embed` would wait for, if there is anything."""
        is_new = sample.crop.embedding is None or sample.full_frame.embedding is None
        if is_new or self._chosen_crop(sample).embedding is None:
            return self._starters.submit(self.embed, [sample])
        return None

    def embed_image(self, pixels: np.ndarray) -> np.ndarray:
        return self._model(len(pixels))(pixels[None])[0]

    def _fill(self, images: Iterable[EncoderImage]) -> None:
        if fresh := list(dict.fromkeys(image for image in images if image.embedding is None)):
            for image, embedding in zip(fresh, self._embeddings(fresh), strict=True):
                image.embedding = unit(embedding)

    def _embeddings(self, images: Sequence[EncoderImage]) -> Iterable[np.ndarray]:
        return self._workers.map(lambda image: self.embed_image(image.pixels()), images)

    def _chosen_crop(self, sample: Sample) -> EncoderImage:
        """The latest, if harmful phrases describe the regular crop clearly better than others."""
        if sample.latest_crop is sample.crop:
            return sample.crop
        harmful, everyday = (
            np.logaddexp.reduce(own @ sample.crop.embedding) for own in self._phrases
        )
        return sample.latest_crop if harmful - everyday > _SUSPICIOUS_LOGIT else sample.crop

    def open(
        self, path: Path, fps: float | None = None, aspect: float | None = None
    ) -> VideoReader:
        return VideoReader(path, fps=fps, aspect=aspect, **self.sampling.reading)

    def embed_frames(
        self, frames: Iterable[Frame], sampler: Sampler | None = None
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """The times and feature rows of a recording's frames. To fill the cores, they come in
        batches, and each is encoded while the next is decoded."""
        samples = (sampler or Sampler(self.sampling)).samples(frames)
        batches = itertools.batched(samples, _SAMPLES_AT_ONCE, strict=False)
        with ThreadPoolExecutor(1, "batch") as ahead:
            yield from ahead.map(self.embed_timed, batches, buffersize=1)

    def embed_timed(self, samples: Sequence[Sample]) -> tuple[np.ndarray, np.ndarray]:
        return np.array([sample.time_s for sample in samples]), self.embed(samples)


def _read_phrases(folder: Path) -> list[np.ndarray]:
    """The directions of the lexicon's harmful phrases and of its everyday ones, in logits."""
    with np.load(folder / PHRASES_FILE) as arrays:
        return [arrays[kind].astype(np.float32) for kind in ("harmful", "everyday")]
