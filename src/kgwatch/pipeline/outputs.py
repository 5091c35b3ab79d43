"""Loading what the earlier stages wrote."""

import functools
from dataclasses import dataclass
from pathlib import Path

from kgwatch.data.dataset import Example
from kgwatch.data.store import load_examples
from kgwatch.graph.concepts import ConceptGraph
from kgwatch.graph.storage import graph_filename, load_graph
from kgwatch.inference.feature_spec import FeatureSpec
from kgwatch.pipeline import paths
from kgwatch.pipeline.params import Params
from kgwatch.training.encoders.text import TextEncoder


@dataclass(frozen=True)
class Dataset:
    """The content of dataset.json. It stays the same when videos are added."""

    name: str
    missions: list[str]
    synthetic: bool


def dataset() -> Dataset:
    return Dataset(**paths.read_json(paths.DATASET))


def examples(folder: Path = paths.EXAMPLES) -> tuple[list[Example], FeatureSpec]:
    loaded, spec = load_examples(folder)
    return loaded, FeatureSpec.model_validate(spec)


def graphs() -> list[ConceptGraph]:
    return [load_graph(paths.GRAPHS / graph_filename(mission)) for mission in dataset().missions]


def text_encoder(params: Params) -> TextEncoder:
    """By absolute paths, since it may be sent to a worker."""
    local = Path(params.encoder)
    name = str(local.resolve()) if local.is_dir() else params.encoder
    source = name, params.checkpoint and params.checkpoint.resolve(), paths.cache("text")
    return _with_its_tower(TextEncoder(*source).identity(), *source)


@functools.lru_cache(maxsize=1)
def _with_its_tower(identity: str, name: str, checkpoint: Path | None, cache: Path) -> TextEncoder:
    """Loading a tower takes seconds, so later stages and runs of this process share it."""
    return TextEncoder(name, checkpoint, cache)
