"""The network and its gradient as OpenVINO models, so that the edge needs no torch."""

import warnings
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch._decomp import get_decompositions
from torch.fx.experimental.proxy_tensor import make_fx

from kgwatch.inference.graph_state import Layout, causal_windows
from kgwatch.inference.runtime import save_model
from kgwatch.telemetry import switch_off_telemetry
from kgwatch.training.trained import Trained


def export_forward(trained: Trained, path: Path) -> None:
    """For any number of samples and decisions."""
    inputs = _example_inputs(trained, samples=5)
    shapes = [[-1, inputs[0].shape[1]], [-1, inputs[1].shape[1]], *(x.shape for x in inputs[2:])]
    _save(trained.network, inputs, shapes, path)


def export_gradient(trained: Trained, samples: int, path: Path) -> None:
    """From the network's inputs and a loss's gradient in the logits, to that in the concepts.

    Tracing through autograd fixes the shapes: `samples` samples, and as many decisions.
    """

    def gradient(
        features: Tensor, windows: Tensor, concepts: Tensor, edge_weights: Tensor, gradients: Tensor
    ) -> Tensor:
        concepts = concepts.detach().requires_grad_()
        logits = trained.network(features, windows, concepts, edge_weights)
        return torch.autograd.grad(logits, concepts, gradients)[0]

    inputs = (*_example_inputs(trained, samples), torch.zeros(samples, 1 + len(trained.graphs)))
    aten = torch.ops.aten
    unknown_to_openvino = [aten._softmax, aten._softmax_backward_data, aten.tanh_backward]
    decompositions: dict = get_decompositions(unknown_to_openvino)
    traced = make_fx(gradient, decompositions)(*inputs)
    _save(traced, inputs, [x.shape for x in inputs], path)


def _example_inputs(trained: Trained, samples: int) -> tuple[Tensor, ...]:
    arrays = (
        np.zeros((samples, len(trained.normalizer.centre)), np.float32),
        causal_windows([samples], trained.network.window),
        trained.concepts,
        Layout(trained.graphs).edge_weights(trained.graphs),
    )
    return tuple(map(torch.tensor, arrays))


def _save(module: torch.nn.Module, inputs: tuple[Tensor, ...], shapes: list, path: Path) -> None:
    switch_off_telemetry()
    import openvino

    with warnings.catch_warnings(), torch.no_grad():
        warnings.simplefilter("ignore")
        model = openvino.convert_model(module, example_input=inputs, input=list(map(list, shapes)))
    save_model(model, path)
