"""A trained model, and its folder."""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_file, save_file

from kgwatch.files import write_json
from kgwatch.graph.concepts import ConceptGraph
from kgwatch.inference.feature_spec import FeatureSpec
from kgwatch.inference.graph_state import Layout
from kgwatch.inference.normalizer import FeatureNormalizer, read_normalizer
from kgwatch.inference.vocabulary import Vocabulary
from kgwatch.training.networks.grounded import GroundedNetwork
from kgwatch.training.networks.layer import GraphNetwork
from kgwatch.training.networks.paper import PaperNetwork
from kgwatch.training.settings import Resolved


@dataclass(frozen=True)
class Trained:
    graphs: tuple[ConceptGraph, ...]
    concepts: np.ndarray
    network: GraphNetwork
    normalizer: FeatureNormalizer
    context: np.ndarray
    """(missions, width): what the setting adds to a mission's logit when an event is named."""
    vocabulary: Vocabulary
    settings: Resolved
    history: list[dict[str, float]]
    """`step`, `train_loss` and, where it is defined, `val_loss` at each checkpoint."""
    best_step: int

    def forward(self, *inputs: np.ndarray) -> np.ndarray:
        """The network on arrays, as a bundle offers it."""
        with torch.inference_mode():
            return self.network(*map(torch.tensor, inputs)).numpy()

    def save(self, folder: Path) -> None:
        normalizer = self.normalizer
        description = {
            "method": normalizer.method,
            "space": normalizer.spec.model_dump(),
            "graphs": [graph.to_dict() for graph in self.graphs],
            "settings": self.settings.model_dump(),
            "history": self.history,
            "best_step": self.best_step,
        }
        write_json(folder / "model.json", description)
        save_file(self.network.state_dict(), folder / "network.safetensors")
        arrays = {"concepts": self.concepts, "context": self.context, **normalizer.arrays()}
        np.savez(folder / "arrays.npz", allow_pickle=False, **arrays)
        np.savez(folder / "vocabulary.npz", allow_pickle=False, **self.vocabulary.arrays())

    @classmethod
    def load(cls, folder: Path) -> Trained:
        saved = json.loads((folder / "model.json").read_bytes())
        graphs = tuple(map(ConceptGraph.from_dict, saved["graphs"]))
        spec, layout = FeatureSpec.model_validate(saved["space"]), Layout(graphs)
        is_paper = saved["method"] == "paper"
        network = PaperNetwork(layout, spec.width) if is_paper else GroundedNetwork(layout)
        network.load_state_dict(load_file(folder / "network.safetensors"))
        with np.load(folder / "arrays.npz") as arrays, np.load(folder / "vocabulary.npz") as words:
            return cls(
                graphs,
                arrays["concepts"],
                network.eval(),
                read_normalizer(spec, saved["method"], arrays),
                arrays["context"],
                Vocabulary.from_arrays(dict(words)),
                Resolved.model_validate(saved["settings"]),
                saved["history"],
                saved["best_step"],
            )
