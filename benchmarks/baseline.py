"""What kgwatch is timed against: PyAV, and an int8 encoder on two whole frames a second.

python -m benchmarks.baseline MODEL.xml VIDEO...
"""

import os
import sys
from pathlib import Path

import av
import numpy as np
from av.video.reformatter import VideoReformatter

from kgwatch.inference.runtime import CompiledModel

SHAPE = [1, 224, 224, 3]
SIGLIP = "google/siglip-base-patch16-224"


def build_siglip(path: Path, video: Path) -> None:
    """With calibrated int8 activations, which is OpenVINO's fastest form of it."""
    os.environ["NNCF_CI"] = "1"  # no telemetry
    import nncf
    import openvino
    import torch

    from kgwatch.training.encoders.towers import load_towers

    class Tower(torch.nn.Module):
        def __init__(self) -> None:
            super().__init__()
            self.vision = load_towers(SIGLIP).model.vision_model

        def forward(self, images: torch.Tensor) -> torch.Tensor:
            return self.vision(images.permute(0, 3, 1, 2) / 127.5 - 1).pooler_output

    example = torch.zeros(SHAPE, dtype=torch.uint8)
    model = openvino.convert_model(Tower(), example_input=example, input=SHAPE)
    frames = nncf.Dataset(list(two_a_second(video))[:8])
    options = {"model_type": nncf.ModelType.TRANSFORMER, "subset_size": 8}
    openvino.save_model(nncf.quantize(model, frames, **options), path, compress_to_fp16=False)


def two_a_second(path: Path | str):
    """Only these frames are converted, by one scaler, straight to the encoder's size."""
    scaler, due_s = VideoReformatter(), 0.0
    with av.open(path) as video:
        video.streams.video[0].cctx.thread_count = 1
        for frame in video.decode(video=0):
            if frame.time >= due_s:
                due_s += 0.5
                scaled = scaler.reformat(frame, *SHAPE[1:3], "rgb24", threads=1)
                yield np.ascontiguousarray(scaled.to_ndarray()[None])


if __name__ == "__main__":
    encoder = CompiledModel(Path(sys.argv[1]), shape=SHAPE)
    for name in sys.argv[2:]:
        for pixels in two_a_second(name):
            encoder(pixels)
