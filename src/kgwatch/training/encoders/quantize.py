"""Turning a pretrained image tower into the int8 OpenVINO encoder."""

import copy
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
from kgwatch.training.encoders.int8 import Int8Linear
from kgwatch.training.encoders.text import TextEncoder
from kgwatch.training.encoders.vision import ImageTower
from kgwatch.video.sampler import Sampling
from kgwatch.video.synthetic.scenes import draw_scene

_SCENES = 4


def build_encoder(text: TextEncoder, folder: Path) -> FeatureSpec:
    """Of the model that `text` belongs to."""
    tower = ImageTower(text.towers)
    quantize(tower)
    with atomic_folder(folder) as scratch:
        width = _export(tower, scratch / MODEL_FILE)
        weights = file_hash((scratch / MODEL_FILE).with_suffix(".bin"))
        sampling = Sampling(crop_side=tower.side, scene_side=tower.side)
        spec = FeatureSpec(name=text.name, width=width, weights=weights, sampling=sampling)
        write_json(scratch / SPEC_FILE, spec.model_dump())
        vocabulary = Vocabulary.embed(text, width)
        phrases, harmful = vocabulary.directions.astype(np.float16), vocabulary.harmful
        np.savez(scratch / PHRASES_FILE, harmful=phrases[harmful], everyday=phrases[~harmful])
    return spec


def quantize(tower: ImageTower, only_weights: bool = False) -> None:
    """In double precision, a layer at a time, so that every CPU arrives at the same weights."""
    scenes = [draw_scene(scene, (tower.side, tower.side)) for scene in range(_SCENES)]
    tokens = copy.deepcopy(tower.patches).double()(torch.tensor(np.array(scenes)))
    inputs: dict[nn.Module, Tensor] = {}
    for layer in tower.layers:
        precise = copy.deepcopy(layer).double()
        linears = {n: own for n, own in precise.named_modules() if isinstance(own, nn.Linear)}
        for linear in linears.values():
            linear.register_forward_pre_hook(lambda own, given: inputs.update({own: given[0]}))
        tokens = precise(tokens)
        for name, linear in linears.items():
            rounded = Int8Linear(linear, inputs.pop(linear), is_sparse=linear is precise.contract)
            layer.set_submodule(name, rounded.in_float() if only_weights else rounded)


def _export(tower: ImageTower, path: Path) -> int:
    """Save the tower, for one image. Returns the width of its output."""
    switch_off_telemetry()
    import openvino

    shape = [1, tower.side, tower.side, 3]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        example = torch.zeros(shape, dtype=torch.uint8)
        model = openvino.convert_model(tower, example_input=example, input=shape)
    save_model(model, path)
    return model.output().partial_shape[-1].get_length()
