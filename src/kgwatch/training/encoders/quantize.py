"""Turning a pretrained image tower into the int8 OpenVINO encoder."""

import contextlib
import io
import itertools
import logging
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch

from kgwatch.errors import KgwatchError
from kgwatch.files import atomic_folder, file_hash, write_json
from kgwatch.inference.encoder import MODEL_FILE
from kgwatch.inference.feature_spec import FeatureSpec
from kgwatch.telemetry import switch_off_telemetry
from kgwatch.training.encoders.towers import ImageTower, load_towers
from kgwatch.video.decode import VideoReader
from kgwatch.video.sampler import Sampler, Sampling

CALIBRATION_IMAGES = 48
_GRID_SHARE = 5 / 7  # a crop has half the patches; SigLIP falls apart on 8 of its 14 a side
_LEAST_GRID = 10
_SMOOTHING = 0.7  # SmoothQuant's alpha. With NNCF's 0.95, X-CLIP's error is half as large again


def build_encoder(
    name: str, calibration_videos: Sequence[Path], folder: Path, checkpoint: Path | None = None
) -> None:
    towers = load_towers(name, checkpoint)
    vision = towers.model.config.vision_config
    native = vision.image_size // vision.patch_size
    grid = max(round(native * _GRID_SHARE), min(native, _LEAST_GRID))
    sampling = Sampling(crop_side=grid * vision.patch_size, scene_side=vision.image_size)
    images = calibration_images(calibration_videos, sampling)
    with atomic_folder(folder) as scratch:
        width = quantise(ImageTower(towers), images, scratch / MODEL_FILE)
        weights = file_hash((scratch / MODEL_FILE).with_suffix(".bin"))
        spec = FeatureSpec(name=name, width=width, weights=weights, sampling=sampling)
        write_json(scratch / "space.json", spec.model_dump())


def calibration_images(videos: Sequence[Path], sampling: Sampling) -> list[np.ndarray]:
    """Crops and scenes from the starts of videos that are spread over the list."""
    spread = videos[:: max(1, 2 * len(videos) // CALIBRATION_IMAGES)]
    each = -(-CALIBRATION_IMAGES // max(1, len(spread)))
    images = []
    for path in spread:
        # Encoding the videos afterwards lists all that cannot be read.
        with contextlib.suppress(KgwatchError), VideoReader(path, rate=sampling.rate) as reader:
            samples = itertools.islice(Sampler(sampling).samples(reader), each)
            taken = dict.fromkeys(image for seen in samples for image in (seen.crop, seen.scene))
            images += [image.pixels for image in taken][:each]
    if not images:
        raise KgwatchError("none of the training videos can be decoded")
    return images[:CALIBRATION_IMAGES]


def quantise(tower: ImageTower, images: Sequence[np.ndarray], path: Path) -> int:
    """Save the tower as int8, for images of any size. Returns the width of its output."""
    switch_off_telemetry()
    import nncf
    import openvino

    nncf.set_log_level(logging.ERROR)
    batches: list[Any] = [image[None].copy() for image in images]
    with warnings.catch_warnings(), contextlib.redirect_stdout(io.StringIO()), torch.no_grad():
        warnings.simplefilter("ignore")
        example = torch.from_numpy(batches[0])
        model = openvino.convert_model(tower, example_input=example, input=[-1, -1, -1, 3])
        model = nncf.quantize(
            model,
            nncf.Dataset(batches),
            model_type=nncf.ModelType.TRANSFORMER,
            subset_size=len(batches),
            advanced_parameters=nncf.AdvancedQuantizationParameters(
                smooth_quant_alphas=nncf.AdvancedSmoothQuantParameters(matmul=_SMOOTHING)
            ),
        )
    openvino.save_model(model, path, compress_to_fp16=False)
    return model.output().partial_shape[-1].get_length()
