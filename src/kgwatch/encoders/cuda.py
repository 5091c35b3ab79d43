"""The float encoder in torch, which stands in for the int8 one on training videos given a GPU."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
import torch

from kgwatch.encoders.runtime import Encoder
from kgwatch.encoders.towers import ImageTower, load_towers


class TorchEncoder(Encoder):
    precision = "float"

    def __init__(self, folder: Path, checkpoint: Path | None = None, device: str = "cuda") -> None:
        super().__init__(folder)
        self._device = device
        self._tower = ImageTower(load_towers(self.space.name, checkpoint)).to(device)

    def embed_views(self, views: Sequence[np.ndarray]) -> Iterable[np.ndarray]:
        vectors: dict[int, torch.Tensor] = {}
        for shape in {view.shape for view in views}:
            alike = [index for index, view in enumerate(views) if view.shape == shape]
            batch = torch.from_numpy(np.stack([views[index] for index in alike]))
            with torch.inference_mode():
                vectors.update(zip(alike, self._tower(batch.to(self._device)).cpu(), strict=True))
        return [vectors[index].numpy() for index in range(len(views))]
