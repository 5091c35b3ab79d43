import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kgwatch.adaptation import growth
from kgwatch.adaptation.words import nearest
from kgwatch.graph.concepts import ConceptGraph
from kgwatch.inference.graph_state import GraphState
from kgwatch.inference.vocabulary import Vocabulary

WORDS = Vocabulary(
    ("0.0", "fire", "gun", "picnic"), np.array([True, True, True, False]), np.eye(4), np.zeros(4)
)


def random_graph(widths, random):
    levels = [[f"{depth}.{n}" for n in range(width)] for depth, width in enumerate(widths)]
    edges = []
    for upper, lower in itertools.pairwise(levels):
        edges += [(name, str(random.choice(lower))) for name in upper]
        edges += [(str(random.choice(upper)), name) for name in lower]
    return ConceptGraph("M", levels, edges)


@given(st.lists(st.integers(1, 5), min_size=1, max_size=6), st.integers(0, 999))
def test_growing_and_regrowing_a_path_keeps_the_rules_and_the_shape(widths, seed):
    random = np.random.default_rng(seed)
    graph_state = GraphState((random_graph(widths, random),), np.zeros((sum(widths), 3), "f4"))
    pruned = growth.least_needed(graph_state.graphs[0], random.random(sum(widths)))
    for _ in range(3):
        path = growth.name_path(graph_state, 0, WORDS, random.random(4))
        graph_state = growth.grow_path(graph_state, 0, pruned, path, random.random(sum(widths)))
        graph, pruned = graph_state.graphs[0], path
        assert list(map(len, graph.levels)) == widths
        assert [graph.level_of(name) for name in path] == list(range(len(widths)))
        assert set(itertools.pairwise(path)) <= set(graph.edges)
        assert "picnic" not in graph.concepts


def test_the_path_takes_the_harmful_phrases_that_rose_most_and_are_free():
    graph_state = GraphState((random_graph([2], np.random.default_rng(0)),), np.zeros((2, 3), "f4"))
    assert growth.name_path(graph_state, 0, WORDS, np.array([8, 1, 2, 9])) == ("gun",)


def test_a_learned_phrase_stays_while_it_is_among_the_best():
    phrases = tuple(f"phrase {number}" for number in range(30))
    words = Vocabulary(phrases, np.ones(30, bool), np.eye(30), np.zeros(30))
    graph = ConceptGraph("M", [["phrase 5", "other"]], [])
    graph_state = GraphState((graph,), np.zeros((2, 3), "f4"), {"M": ("phrase 5",)})
    assert growth.name_path(graph_state, 0, words, -np.arange(30)) == ("phrase 5",)
    assert growth.name_path(graph_state, 0, words, np.arange(30)) == ("phrase 29",)


@pytest.mark.parametrize(("metric", "row"), [("euclidean", 0), ("cosine", 1), ("dot", 2)])
def test_each_metric_has_its_own_nearest(metric, row):
    entries = np.array([[1.0, 0.3], [3.0, 0.0], [9.0, 9.0]])
    assert nearest(np.array([[1.0, 0.0]]), entries, metric, 1) == [[row]]
