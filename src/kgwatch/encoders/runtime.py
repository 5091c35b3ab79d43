"""The int8 image encoder that ships: from glimpses to feature rows, without torch."""

import itertools
import os
import threading
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from kgwatch.encoders.space import read_space
from kgwatch.inference import CompiledModel
from kgwatch.video.decode import Frame, VideoReader
from kgwatch.video.sampler import Glimpse, Sampler, Sampling

MODEL_FILE = "image.xml"
_GLIMPSES_AT_ONCE = 32
_VIEWS_AT_ONCE = 4  # a tenth cheaper than one at a time
_MOST_THREADS = 8


class Encoder:
    """Several threads may embed at once, each its own cameras' glimpses."""

    precision = "int8"

    def __init__(self, folder: Path, threads: int | None = None) -> None:
        self.space = read_space(folder)
        self.sampling = self.space.sampling or Sampling()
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

    def embed(self, glimpses: Sequence[Glimpse]) -> np.ndarray:
        """(glimpses, features) float32. A view that glimpses share is encoded once."""
        views = dict.fromkeys(view for seen in glimpses for view in (seen.crop, seen.scene))
        for side in {len(view.pixels) for view in views if view.embedding is None}:
            fresh = [view for view in views if view.embedding is None and len(view.pixels) == side]
            vectors = self.embed_views([view.pixels for view in fresh])
            for view, vector in zip(fresh, vectors, strict=True):
                view.embedding = vector / np.linalg.norm(vector)
        rows = [np.r_[seen.crop.embedding, seen.scene.embedding, seen.motion] for seen in glimpses]
        return np.array(rows, np.float32)

    def embed_views(self, views: Sequence[np.ndarray]) -> np.ndarray:
        """Views of one size."""
        model, size = self.load(), min(_VIEWS_AT_ONCE, -(-len(views) // self.threads))
        batches = [np.stack(views[start : start + size]) for start in range(0, len(views), size)]
        return np.concatenate(list(self._workers.map(model, batches)))

    def open(self, path: Path) -> VideoReader:
        return VideoReader(path, rate=self.sampling.rate)

    def embed_frames(
        self, frames: Iterable[Frame], at_once: int = _GLIMPSES_AT_ONCE
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """The times and feature rows of one camera's frames, in batches to fill the cores."""
        glimpses = Sampler(self.sampling).glimpses(frames)
        while batch := list(itertools.islice(glimpses, at_once)):
            yield np.array([glimpse.time_s for glimpse in batch]), self.embed(batch)
