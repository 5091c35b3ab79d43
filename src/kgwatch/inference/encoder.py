"""The int8 image encoder that ships: from samples to feature rows, without torch."""

import itertools
import os
import threading
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from kgwatch.inference.feature_spec import read_spec
from kgwatch.inference.runtime import CompiledModel
from kgwatch.video.decode import Frame, VideoReader
from kgwatch.video.sampler import Sample, Sampler, Sampling

MODEL_FILE = "image.xml"
_SAMPLES_AT_ONCE = 32
_IMAGES_AT_ONCE = 4  # a tenth cheaper than one at a time
_MOST_THREADS = 8


class Encoder:
    """Several threads may embed at once, each its own cameras' samples."""

    precision = "int8"

    def __init__(self, folder: Path, threads: int | None = None) -> None:
        self.spec = read_spec(folder)
        self.sampling = self.spec.sampling or Sampling()
        self.threads = threads or min(os.cpu_count() or 1, _MOST_THREADS)
        self._folder = folder
        self._model: CompiledModel | None = None
        self._loading = threading.Lock()
        self._workers = ThreadPoolExecutor(self.threads, "encoder")

    def load(self) -> CompiledModel:
        """Compile the model. That waits for its first use, which a cached run never reaches."""
        with self._loading:
            self._model = self._model or CompiledModel(self._folder / MODEL_FILE, self.threads)
            return self._model

    def embed(self, samples: Sequence[Sample]) -> np.ndarray:
        """(samples, features) float32. An image that samples share is encoded once."""
        images = dict.fromkeys(image for seen in samples for image in (seen.crop, seen.scene))
        for side in {len(image.pixels) for image in images if image.embedding is None}:
            fresh = [
                image for image in images if image.embedding is None and len(image.pixels) == side
            ]
            vectors = self.embed_images([image.pixels for image in fresh])
            for image, vector in zip(fresh, vectors, strict=True):
                image.embedding = vector / np.linalg.norm(vector)
        rows = [np.r_[seen.crop.embedding, seen.scene.embedding, seen.motion] for seen in samples]
        return np.array(rows, np.float32)

    def embed_images(self, images: Sequence[np.ndarray]) -> np.ndarray:
        """Images of one size."""
        model, size = self.load(), min(_IMAGES_AT_ONCE, -(-len(images) // self.threads))
        batches = [np.stack(images[start : start + size]) for start in range(0, len(images), size)]
        return np.concatenate(list(self._workers.map(model, batches)))

    def open(self, path: Path) -> VideoReader:
        return VideoReader(path, rate=self.sampling.rate)

    def embed_frames(
        self, frames: Iterable[Frame], at_once: int = _SAMPLES_AT_ONCE
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """The times and feature rows of one camera's frames, in batches to fill the cores."""
        samples = Sampler(self.sampling).samples(frames)
        while batch := list(itertools.islice(samples, at_once)):
            yield np.array([sample.time_s for sample in batch]), self.embed(batch)
