"""The float encoder in torch, which stands in for the int8 one on training videos given a GPU."""

from pathlib import Path

import numpy as np
import torch

from kgwatch.inference.encoder import Encoder
from kgwatch.training.encoders.quantize import quantize
from kgwatch.training.encoders.towers import load_towers
from kgwatch.training.encoders.vision import ImageTower


class TorchEncoder(Encoder):
    precision = "float"

    def __init__(self, folder: Path, checkpoint: Path | None = None, device: str = "cuda") -> None:
        super().__init__(folder)
        self._device = device
        self._tower = ImageTower(load_towers(self.spec.name, checkpoint))
        quantize(self._tower, only_weights=True)
        self._tower.to(device)

    def embed_image(self, pixels: np.ndarray) -> np.ndarray:
        with torch.inference_mode():
            return self._tower(torch.tensor(pixels[None], device=self._device))[0].cpu().numpy()
