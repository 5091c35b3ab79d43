"""What kgwatch is timed against: the same encoder on two whole frames a second."""

from collections.abc import Callable
from pathlib import Path

import av
import numpy as np
from av.video.reformatter import VideoReformatter

from kgwatch.inference.runtime import CompiledModel

SIDE = 224
Embed = Callable[[np.ndarray], object]


def int8_encoder(folder: Path, scratch: Path) -> Embed:
    """A built encoder's int8 weights, fixed at the native size, which OpenVINO runs fastest."""
    import openvino

    model = openvino.Core().read_model(folder / "image.xml")
    model.reshape([1, SIDE, SIDE, 3])
    path = scratch / f"baseline-{folder.name}.xml"
    openvino.save_model(model, path, compress_to_fp16=False)
    return CompiledModel(path)


def eager_encoder(name: str) -> Embed:
    import torch

    from kgwatch.training.encoders.towers import ImageTower, load_towers

    torch.set_num_threads(1)
    tower = ImageTower(load_towers(name))
    return lambda pixels: tower(torch.from_numpy(pixels))


def embed_two_a_second(path: Path, embed: Embed) -> None:
    """Only the sampled frames are converted, by one scaler, straight to the encoder's size."""
    scaler, due_s = VideoReformatter(), 0.0
    with av.open(path) as video:
        video.streams.video[0].thread_count = 1
        for frame in video.decode(video=0):
            if frame.time >= due_s:
                due_s += 0.5
                embed(scaler.reformat(frame, SIDE, SIDE, "rgb24").to_ndarray()[None].copy())
