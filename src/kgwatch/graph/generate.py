"""Choosing where a mission's graph comes from."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

from kgwatch.data.labels import label_key
from kgwatch.errors import KgwatchError
from kgwatch.files import write_json
from kgwatch.graph.conceptnet import ConceptNet
from kgwatch.graph.concepts import ConceptGraph, check_mission, quoted
from kgwatch.graph.lexicon import EmbedText
from kgwatch.graph.offline import bundled_graph, lexicon_graph
from kgwatch.graph.settings import GraphSettings
from kgwatch.graph.storage import graph_filename, load_graph


@dataclass(frozen=True)
class Generated:
    graph: ConceptGraph
    source: Literal["file", "llm", "bundled", "lexicon"]
    transcript: list[dict[str, Any]] = field(default_factory=list)
    """Every request, reply and pruning, ready for JSON. A cached run gives the same."""

    @property
    def prompt_tokens(self) -> int:
        return sum(entry.get("prompt_tokens") or 0 for entry in self.transcript)

    @property
    def completion_tokens(self) -> int:
        return sum(entry.get("completion_tokens") or 0 for entry in self.transcript)


def generate_graph(
    mission: str, settings: GraphSettings, embed_text: EmbedText | None, cache: Path
) -> Generated:
    """The user's own file if there is one, else the LLM if one is set, else an offline graph.

    `embed_text` is called only for a graph drawn from the lexicon.
    """
    check_mission(mission)
    if settings.folder and (graph := _own_graph(mission, settings.folder)):
        return Generated(graph, "file")
    if settings.endpoint:
        return _from_llm(mission, settings, cache)
    graph = bundled_graph(mission)
    if graph and len(graph.levels) == settings.depth and len(graph.levels[0]) <= settings.width:
        return Generated(graph, "bundled")
    return Generated(lexicon_graph(mission, settings.depth, settings.width, embed_text), "lexicon")


def _own_graph(mission: str, folder: Path) -> ConceptGraph | None:
    if not folder.is_dir():
        raise KgwatchError(f"the folder of graph files, {folder}, does not exist")
    found = {}
    for path in sorted(folder.iterdir()):
        if path.suffix.lower() not in (".yaml", ".yml") or path.name.startswith("."):
            continue
        graph = load_graph(path)
        if label_key(graph.mission) == label_key(mission):
            found[path.name] = replace(graph, mission=mission)
        elif label_key(path.stem) == label_key(mission):
            raise KgwatchError(
                f"{path} is named after {quoted(mission)}, but its mission is "
                f"{quoted(graph.mission)}; change one of them"
            )
    if len(found) > 1:
        raise KgwatchError(f"{folder} has several graphs for {quoted(mission)}: {', '.join(found)}")
    return next(iter(found.values()), None)


def _from_llm(mission: str, settings: GraphSettings, cache: Path) -> Generated:
    # The client takes a second to import, which an offline run need not pay.
    from kgwatch.graph.expansion import expand_graph
    from kgwatch.graph.llm import Llm, NoUsableAnswer

    related = ConceptNet(settings.conceptnet, cache).related if settings.conceptnet else None
    with Llm(settings, cache / "replies") as llm:
        try:
            return Generated(expand_graph(mission, settings, llm, related), "llm", llm.transcript)
        except NoUsableAnswer as error:
            llm.forget()
            log = (cache / "failed" / graph_filename(mission)).with_suffix(".json")
            write_json(log, llm.transcript)
            raise KgwatchError(
                f"{settings.model} made no graph for {quoted(mission)}: {error}. "
                f"Its replies are in {log}"
            ) from error


def graph_in_words(generated: Generated) -> str:
    graph = generated.graph
    levels = (f"    {number}. {', '.join(level)}" for number, level in enumerate(graph.levels, 1))
    return "\n".join([f"  {graph.mission} ({generated.source})", *levels])
