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

from kgwatch.encoders.runtime import MODEL_FILE
from kgwatch.encoders.space import Space
from kgwatch.encoders.towers import ImageTower, load_towers
from kgwatch.errors import KgwatchError
from kgwatch.files import file_hash, whole_folder, write_json
from kgwatch.telemetry import switch_off_telemetry
from kgwatch.video.decode import VideoReader
from kgwatch.video.sampler import Sampler, Sampling

CALIBRATION_VIEWS = 48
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
    views = calibration_views(calibration_videos, sampling)
    with whole_folder(folder) as scratch:
        width = quantise(ImageTower(towers), views, scratch / MODEL_FILE)
        weights = file_hash((scratch / MODEL_FILE).with_suffix(".bin"))
        space = Space(name=name, width=width, weights=weights, sampling=sampling)
        write_json(scratch / "space.json", space.model_dump())


def calibration_views(videos: Sequence[Path], sampling: Sampling) -> list[np.ndarray]:
    """Crops and scenes from the starts of videos that are spread over the list."""
    spread = videos[:: max(1, 2 * len(videos) // CALIBRATION_VIEWS)]
    each = -(-CALIBRATION_VIEWS // max(1, len(spread)))
    views = []
    for path in spread:
        # Encoding the videos afterwards lists all that cannot be read.
        with contextlib.suppress(KgwatchError), VideoReader(path, rate=sampling.rate) as reader:
            glimpses = itertools.islice(Sampler(sampling).glimpses(reader), each)
            taken = dict.fromkeys(view for seen in glimpses for view in (seen.crop, seen.scene))
            views += [view.pixels for view in taken][:each]
    if not views:
        raise KgwatchError("none of the training videos can be decoded")
    return views[:CALIBRATION_VIEWS]


def quantise(tower: ImageTower, views: Sequence[np.ndarray], path: Path) -> int:
    """Save the tower as int8, for views of any size. Returns the width of its output."""
    switch_off_telemetry()
    import nncf
    import openvino

    nncf.set_log_level(logging.ERROR)
    batches: list[Any] = [view[None].copy() for view in views]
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
