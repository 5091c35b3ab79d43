"""Loading what the earlier stages wrote."""

from dataclasses import dataclass
from pathlib import Path

from kgwatch import workspace as at
from kgwatch.data.dataset import Example
from kgwatch.data.store import load_examples
from kgwatch.encoders.space import Space
from kgwatch.encoders.text import TextEncoder
from kgwatch.graph.concepts import ConceptGraph
from kgwatch.graph.storage import graph_filename, load_graph
from kgwatch.params import Params


@dataclass(frozen=True)
class Dataset:
    """The content of dataset.json. It stays the same when videos are added."""

    name: str
    missions: list[str]
    synthetic: bool


def dataset() -> Dataset:
    return Dataset(**at.read_json(at.DATASET))


def examples(root: Path | None = None, folder: Path = at.EXAMPLES) -> tuple[list[Example], Space]:
    loaded, space = load_examples(folder, root)
    return loaded, Space.model_validate(space)


def graphs() -> list[ConceptGraph]:
    return [load_graph(at.GRAPHS / graph_filename(mission)) for mission in dataset().missions]


def text_encoder(params: Params) -> TextEncoder:
    """By absolute paths, since it may be sent to a worker."""
    local = Path(params.encoder)
    name = str(local.resolve()) if local.is_dir() else params.encoder
    return TextEncoder(name, params.checkpoint and params.checkpoint.resolve(), at.cache("text"))
