"""The network as an OpenVINO model, so that the edge needs no torch."""

import warnings
from pathlib import Path

import numpy as np
import torch

from kgwatch.inference.graph_state import Layout, causal_windows
from kgwatch.inference.runtime import save_model
from kgwatch.telemetry import switch_off_telemetry
from kgwatch.training.trained import Trained


def export_forward(trained: Trained, path: Path) -> None:
    """For any number of samples and decisions. Concepts and edges are inputs too."""
    switch_off_telemetry()
    import openvino

    width, window = len(trained.normalizer.centre), trained.network.window
    graph_inputs = trained.concepts, Layout(trained.graphs).edge_weights(trained.graphs)
    example = np.zeros((5, width), np.float32), causal_windows([5], window), *graph_inputs
    shapes = [[-1, width], [-1, window], *(list(array.shape) for array in graph_inputs)]
    with warnings.catch_warnings(), torch.no_grad():
        warnings.simplefilter("ignore")
        tensors = tuple(map(torch.tensor, example))
        model = openvino.convert_model(trained.network, example_input=tensors, input=shapes)
    save_model(model, path)
