"""Model-written graphs for the 13 UCF-Crime classes, Gun and Fall."""

from dataclasses import replace
from pathlib import Path

from kgwatch.data.labels import label_key
from kgwatch.graph.concepts import ConceptGraph
from kgwatch.graph.storage import load_graph

_FOLDER = Path(__file__).with_name("missions")


def bundled_graph(mission: str) -> ConceptGraph | None:
    """The graph that ships for `mission`, under the caller's spelling of the name."""
    for path in _FOLDER.glob("*.yaml"):
        if label_key(path.stem) == label_key(mission):
            return replace(load_graph(path), mission=mission)
    return None
