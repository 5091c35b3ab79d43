"""Turning a pretrained image tower into the int8 OpenVINO encoder.

Only the weights are quantised here. OpenVINO quantises the activations as it runs, in small groups.
That needs no footage, so a model gives the same encoder everywhere. It also leaves a quarter of the
error of calibrated ranges, which differs from one kind of CPU to another.
"""

import contextlib
import io
import logging
import warnings
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from kgwatch.files import atomic_folder, file_hash, write_json
from kgwatch.inference.encoder import MODEL_FILE, PHRASES_FILE
from kgwatch.inference.feature_spec import SPEC_FILE, FeatureSpec
from kgwatch.inference.runtime import save_model
from kgwatch.inference.vocabulary import Vocabulary
from kgwatch.telemetry import switch_off_telemetry
from kgwatch.training.encoders.text import TextEncoder
from kgwatch.training.encoders.towers import ImageTower
from kgwatch.training.words import lexicon_directions
from kgwatch.video.sampler import Sampling
from kgwatch.video.synthetic.scenes import draw_scene


def build_encoder(text: TextEncoder, folder: Path) -> FeatureSpec:
    """Of the model that `text` belongs to."""
    side = text.towers.model.config.vision_config.image_size
    with atomic_folder(folder) as scratch:
        width = _quantize(ImageTower(text.towers), side, scratch / MODEL_FILE)
        weights = file_hash((scratch / MODEL_FILE).with_suffix(".bin"))
        sampling = Sampling(crop_side=side, scene_side=side)
        spec = FeatureSpec(name=text.name, width=width, weights=weights, sampling=sampling)
        write_json(scratch / SPEC_FILE, spec.model_dump())
        harmful, everyday = lexicon_directions(Vocabulary.embed(text, width))
        np.savez(scratch / PHRASES_FILE, harmful=harmful, everyday=everyday)
    return spec


def _smooth(tower: ImageTower, side: int) -> None:
    """Even out the channels that enter each linear layer, as SmoothQuant does, without changing
    what it computes. A few large channels would otherwise leave the others no precision."""
    scales: dict[nn.Module, Tensor] = {}

    def measure(layer: nn.Module, inputs: tuple[Tensor]) -> None:
        size = inputs[0].flatten(0, -2).square().mean(0).sqrt()
        # Powers of two, so that every CPU arrives at the same scales.
        scales[layer] = 2 ** (torch.log2(size / size.mean() + 0.02) / 2).round()

    named = tower.named_modules()
    layers = [own for name, own in named if isinstance(own, nn.Linear) and ".layers." in name]
    hooks = [layer.register_forward_pre_hook(measure) for layer in layers]
    # The same channels are large whatever the picture, so drawn scenes are enough.
    tower(torch.tensor(np.array([draw_scene(scene, (side, side)) for scene in range(4)])))
    for hook in hooks:
        hook.remove()
    for layer in (layer for layer in layers if layer in scales):
        layer.weight.mul_(scales[layer])
        layer.register_forward_pre_hook(lambda own, inputs: inputs[0] * (1 / scales[own]))


def _quantize(tower: ImageTower, side: int, path: Path) -> int:
    """Save the tower, for any number of square images. Returns the width of its output."""
    switch_off_telemetry()
    import nncf
    import openvino

    nncf.set_log_level(logging.ERROR)
    # The patch and position embeddings and the pooling head cost little, and are the most delicate.
    in_float = nncf.IgnoredScope(
        types=["Gather", "Convolution"], patterns=[r".*\.head\b.*"], validate=False
    )
    with warnings.catch_warnings(), contextlib.redirect_stdout(io.StringIO()), torch.no_grad():
        warnings.simplefilter("ignore")
        _smooth(tower, side)
        example = torch.zeros((1, side, side, 3), dtype=torch.uint8)
        model = openvino.convert_model(tower, example_input=example, input=[-1, side, side, 3])
        model = nncf.compress_weights(model, ignored_scope=in_float)
    save_model(model, path)
    return model.output().partial_shape[-1].get_length()
