"""Giving a trend a path of its own: one concept a level is pruned, and one created in its place."""

import itertools
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from kgwatch.graph.concepts import ConceptGraph, concept_key
from kgwatch.inference.graph_state import GraphState
from kgwatch.inference.vocabulary import Vocabulary

_LINK_SHARE = 0.8
_STILL_APT = 8


def name_path(
    graph_state: GraphState, mission: int, vocabulary: Vocabulary, gains: np.ndarray
) -> tuple[str, ...]:
    """The harmful phrases with the greatest `gains` in similarity, one for each level.

    A learned concept that is still among the best few stays, or near-synonyms would swap daily.
    """
    graph = graph_state.graphs[mission]
    current = graph_state.learned.get(graph.mission, ())
    taken = {concept_key(name) for name in graph.concepts if name not in current}
    harmful = np.flatnonzero(vocabulary.harmful)
    ranked = harmful[np.argsort(-gains[harmful], kind="stable")]
    phrases = itertools.chain(
        (vocabulary.phrases[row] for row in ranked),
        (f"learned pattern {number}" for number in itertools.count(1)),
    )
    free = (phrase for phrase in phrases if concept_key(phrase) not in taken)
    best = list(itertools.islice(free, _STILL_APT))
    newcomers = (name for name in best if name not in current)
    places = current or [""] * len(graph.levels)
    return tuple(name if name in best else next(newcomers) for name in places)


def least_needed(graph: ConceptGraph, usage: np.ndarray) -> tuple[str, ...]:
    """In each level, the concept that carries least, counting those that depend on it alone."""
    carried = dict(zip(graph.concepts, usage.tolist(), strict=True))

    def cost(name: str) -> float:
        below = [child for child in graph.children_of(name) if len(graph.parents_of(child)) == 1]
        above = [parent for parent in graph.parents_of(name) if len(graph.children_of(parent)) == 1]
        return sum(carried[other] for other in (name, *below, *above))

    return tuple(min(level, key=cost) for level in graph.levels)


def grow_path(
    graph_state: GraphState,
    mission: int,
    pruned: Sequence[str],
    path: Sequence[str],
    agreement: np.ndarray,
) -> GraphState:
    """Rewire one graph. The new concepts take over the pruned ones' rows, for `aim_path` to set.

    `agreement` says how well each concept's own evidence marks the trend, where the new path has
    1. A level's best, if it comes near to that, is wired to the path's next concept.
    """
    graph = graph_state.graphs[mission]
    renamed = dict(zip(pruned, path, strict=True))
    marks = dict(zip(graph.concepts, agreement.tolist(), strict=True)) | dict.fromkeys(path, 0.0)
    levels = tuple(tuple(renamed.get(name, name) for name in level) for level in graph.levels)
    edges = [edge for edge in graph.edges if not renamed.keys() & edge]
    for depth, (upper, lower) in enumerate(itertools.pairwise(levels)):
        parents, children = {edge[0] for edge in edges}, {edge[1] for edge in edges}
        kept_above = [name for name in upper if name != path[depth]] or [path[depth]]
        kept_below = [name for name in lower if name != path[depth + 1]] or [path[depth + 1]]
        # A neighbour that lost its only link joins the trained concepts, not the new path.
        edges += [(name, kept_below[0]) for name in kept_above if name not in parents]
        edges += [(kept_above[0], name) for name in kept_below if name not in children]
        if marks[ally := max(upper, key=marks.__getitem__)] > _LINK_SHARE:
            edges.append((ally, path[depth + 1]))
        edges.append((path[depth], path[depth + 1]))
    graphs = list(graph_state.graphs)
    graphs[mission] = ConceptGraph(graph.mission, levels, tuple(edges))
    learned = graph_state.learned | {graph.mission: tuple(path)}
    return GraphState(tuple(graphs), graph_state.concepts, learned)


def aim_path(
    graph_state: GraphState, mission: int, directions: np.ndarray, bias: float
) -> GraphState:
    """Set the learned path to add exp(sum of `directions` . features + bias) to the odds."""
    graph = graph_state.graphs[mission]
    path = graph_state.learned[graph.mission]
    rivals = len(graph.levels[-1]) * np.prod([len(graph.parents_of(name)) for name in path[1:]])
    concepts = graph_state.concepts.copy()
    rows = graph_state.learned_rows(mission)
    concepts[rows, :-1] = directions
    concepts[rows, -1] = (bias + np.log(rivals)) / len(path)
    return replace(graph_state, concepts=concepts)
