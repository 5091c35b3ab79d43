"""The float encoder in torch, which stands in for the int8 one on training videos given a GPU."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
import torch

from kgwatch.inference.encoder import Encoder
from kgwatch.training.encoders.quantize import quantize
from kgwatch.training.encoders.towers import load_towers
from kgwatch.training.encoders.vision import ImageTower
from kgwatch.video.sampler import EncoderImage


class TorchEncoder(Encoder):
    precision = "float"

    def __init__(self, folder: Path, checkpoint: Path | None = None, device: str = "cuda") -> None:
        super().__init__(folder)
        self._device = device
        self._tower = ImageTower(load_towers(self.spec.name, checkpoint))
        quantize(self._tower, only_weights=True)
        self._tower.to(device)

    def _embeddings(self, images: Sequence[EncoderImage]) -> Iterable[np.ndarray]:
        """In one batch: a GPU waits for Python to start each step, however few the images."""
        batch = np.stack(list(self._workers.map(lambda image: image.pixels(), images)))
        with torch.inference_mode():
            return self._tower(torch.from_numpy(batch).to(self._device)).cpu().numpy()
