import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kgwatch.errors import KgwatchError
from kgwatch.graph.concepts import ConceptGraph, mission_words


@pytest.mark.parametrize(
    ("levels", "edges", "message"),
    [
        ([], [], "1 to 6 levels, not 0"),
        ([[name] for name in "abcdefg"], [], "1 to 6 levels, not 7"),
        ([["a"], []], [], "level 2 has 0 concepts"),
        ([map(str, range(41))], [], "level 1 has 41 concepts"),
        ([["a", " "]], [], "' ' in level 1 is empty"),
        ([["a" * 81]], [], "longer than 80"),
        ([["a\x1b[2J"]], [], "control character"),
        ([["red car"], ["Red  Car"]], [], "'Red  Car' in level 2 repeats a concept of level 1"),
        ([["a"], ["b"]], ["ab", "ax"], "'x' is in no level"),
        ([["a"], ["b"], ["c"]], ["ab", "bc", "ac"], "'a' leads to 'c', from level 1 to level 3"),
        ([["a"], ["b"]], ["ab", "ba"], "'b' leads to 'a', from level 2 to level 1"),
        ([["a"], ["b", "c"]], ["ab"], "no concept of level 1 leads to 'c'"),
        ([["a", "b"], ["c"]], ["ac"], "'b' in level 1 leads to no concept"),
    ],
)
def test_a_broken_rule_is_named(levels, edges, message):
    with pytest.raises(KgwatchError, match=message):
        ConceptGraph("Arson", levels, edges)


@given(st.data())
def test_edge_order_and_json_change_nothing(graphs, data):
    graph = data.draw(graphs)
    content = json.loads(json.dumps(graph.to_dict()))
    content["edges"] = data.draw(st.permutations(content["edges"] * 2))
    assert ConceptGraph.from_dict(content) == graph


@given(st.data())
def test_any_concept_can_be_replaced_in_place(graphs, data):
    graph = data.draw(graphs)
    old, new = data.draw(st.sampled_from(graph.concepts)), "a concept that is newly created"
    padded, level = [(), *graph.levels, ()], graph.level_of(old)
    parents, children = padded[level][:1], padded[level + 2][-1:]

    changed = graph.replace(old, new, parents, children)

    assert changed.concepts == tuple(new if name == old else name for name in graph.concepts)
    assert [e for e in changed.edges if new not in e] == [e for e in graph.edges if old not in e]
    assert set(parents) <= set(changed.parents_of(new)) <= {*parents, *graph.parents_of(old)}
    assert set(children) <= set(changed.children_of(new)) <= {*children, *graph.children_of(old)}


def test_replacing_rewires_only_stranded_neighbours(graph):
    changed = graph.replace("pouring fuel", "throwing a bottle", ["flames"], ["house ablaze"])
    assert changed.parents_of("throwing a bottle") == ("flames", "petrol can")
    changed = changed.replace("throwing a bottle", "running", ["petrol can"], ["house ablaze"])
    assert changed.parents_of("running") == ("petrol can",)


def test_replacing_an_unknown_concept_is_refused(graph):
    with pytest.raises(KgwatchError, match="'smoke' is not a concept of 'Arson'"):
        graph.replace("smoke", "sparks", [], [])


@pytest.mark.parametrize("mission", ["ATMTheft", "atm_theft", " ATM  Theft", "AtmTheft"])
def test_a_mission_reads_as_words(mission):
    assert mission_words(mission) == "atm theft"
