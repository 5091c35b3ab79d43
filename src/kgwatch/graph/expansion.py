"""The paper's generation loop: nodes, edges, error detection, correction and pruning."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from kgwatch.graph import prompts
from kgwatch.graph.concepts import ConceptGraph, concept_key, mission_words, name_fault, quoted
from kgwatch.graph.llm import Llm, NoUsableAnswer
from kgwatch.graph.prompts import Concepts, Edges, Level, Levels
from kgwatch.graph.settings import GraphSettings


@dataclass(frozen=True)
class _Review:
    """What is wrong with a drafted level, and what is left of it once that is pruned."""

    faults: list[str]
    concepts: list[str]
    edges: list[tuple[str, str]]


def expand_graph(
    mission: str,
    settings: GraphSettings,
    llm: Llm,
    related: Callable[[Sequence[str]], list[str]] | None,
) -> ConceptGraph:
    """Grow a graph level by level. `related` suggests candidate concepts for given phrases."""
    words = mission_words(mission)
    levels: list[list[str]] = []
    edges: list[tuple[str, str]] = []
    for number in range(1, settings.depth + 1):
        candidates = related(levels[-1] if levels else [words]) if related else []
        prompt = prompts.concepts_prompt(words, levels, settings.depth, settings.width, candidates)
        draft = Level(concepts=llm.ask("concepts", number, prompt, Concepts).concepts, edges=[])
        if levels:
            prompt = prompts.edges_prompt(words, levels, draft.concepts)
            draft.edges = llm.ask("edges", number, prompt, Edges).edges
        review = _correct(words, levels, draft, settings, llm)
        if review.faults:
            llm.transcript.append({"step": "pruning", "level": number, "faults": review.faults})
        if not review.concepts:
            raise NoUsableAnswer(f"no valid concept was left in level {number}")
        levels.append(review.concepts)
        edges += review.edges

    for index in reversed(range(len(levels) - 1)):
        parents = {parent for parent, _ in edges}
        if dead_ends := [name for name in levels[index] if name not in parents]:
            faults = [f"{quoted(name)} leads nowhere" for name in dead_ends]
            llm.transcript.append({"step": "pruning", "level": index + 1, "faults": faults})
            levels[index] = [name for name in levels[index] if name in parents]
            edges = [edge for edge in edges if edge[1] not in dead_ends]
    return ConceptGraph(mission, tuple(map(tuple, levels)), tuple(edges))


def _correct(
    mission: str, levels: Levels, draft: Level, settings: GraphSettings, llm: Llm
) -> _Review:
    """The first draft without faults or, since a correction can add faults, the fullest."""
    number = len(levels) + 1
    reviews = [_review(levels, draft, settings.width)]
    while reviews[-1].faults and len(reviews) <= settings.corrections:
        prompt = prompts.correction_prompt(mission, levels, draft, reviews[-1].faults)
        if levels:
            draft = llm.ask("correction", number, prompt, Level)
        else:
            draft.concepts = llm.ask("correction", number, prompt, Concepts).concepts
        reviews.append(_review(levels, draft, settings.width))
    return max(reviews, key=lambda kept: (not kept.faults, len(kept.concepts), len(kept.edges)))


def _review(levels: Levels, draft: Level, width: int) -> _Review:
    number = len(levels) + 1
    used = {concept_key(name): at for at, level in enumerate(levels, start=1) for name in level}
    faults = []
    fresh: dict[str, str] = {}
    for name in draft.concepts:
        key = concept_key(name)
        if fault := name_fault(name):
            faults.append(f"the concept {quoted(name)} {fault}")
        elif key in used:
            faults.append(f"duplicated concept: {quoted(name)} is already in level {used[key]}")
        elif len(fresh) == width:
            faults.append(f"{quoted(name)} is one too many: a level has at most {width} concepts")
        else:
            fresh[key], used[key] = name, number
    if not levels:
        return _Review(faults, list(fresh.values()), [])

    previous = {concept_key(name): name for name in levels[-1]}
    edges = []
    for parent, child in dict.fromkeys(draft.edges):
        if concept_key(parent) in previous and concept_key(child) in fresh:
            edges.append((previous[concept_key(parent)], fresh[concept_key(child)]))
        else:
            faults.append(
                f"invalid edge: {quoted(parent)} to {quoted(child)} does not go from a concept "
                f"of level {number - 1} to a new one of level {number}"
            )
    parents, children = {edge[0] for edge in edges}, {edge[1] for edge in edges}
    faults += [f"no edge leads to {quoted(n)}" for n in fresh.values() if n not in children]
    faults += [f"no edge leaves {quoted(n)}" for n in previous.values() if n not in parents]
    return _Review(faults, [name for name in fresh.values() if name in children], edges)
