import shutil

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from kgwatch.errors import KgwatchError


def edges(*pairs):
    return {"edges": [{"from": parent, "to": child} for parent, child in pairs]}


def level(concepts, *pairs):
    return {"concepts": list(concepts)} | edges(*pairs)


def test_a_graph_grows_level_by_level(llm, generate, graph):
    llm.says({"concepts": graph.levels[0]})
    llm.says({"concepts": graph.levels[1]}).says(edges(*graph.edges[:2]))
    llm.says({"concepts": graph.levels[2]}).says(edges(*graph.edges[2:]))

    result = generate(depth=3)

    assert (result.graph, result.source) == (graph, "llm")
    assert (result.prompt_tokens, result.completion_tokens) == (500, 35)
    assert [entry["prompt"] for entry in result.transcript] == llm.prompts
    assert all(name in llm.prompts[3] for name in ("arson", "petrol can", "pouring fuel"))


def test_duplicates_and_invalid_edges_are_put_to_the_model(llm, generate):
    llm.says(["a", "A"]).says(["a", "b"])
    llm.says(["c", "B"]).says(edges("ac", "ca", "ax"))
    llm.says(level("cd", "ac", "Bd"))

    result = generate(depth=2)

    assert result.graph.edges == (("a", "c"), ("b", "d"))
    steps = [entry["step"] for entry in result.transcript]
    assert steps == ["concepts", "correction", "concepts", "edges", "correction"]
    assert "'A' is already in level 1" in llm.prompts[1]
    for fault in ("'B' is already in level 1", "'c' to 'a'", "'a' to 'x'", "no edge leaves 'b'"):
        assert fault in llm.prompts[4]


def test_correction_is_bounded_and_the_fullest_draft_is_pruned(llm, generate):
    llm.says(["a"]).says(["b", "a"]).says(edges("ab"))
    llm.says(level("bcd", "ab", "ac", "db")).says(level("a", "aa")).says(level("z", "az"))

    result = generate(depth=2, corrections=2)

    assert result.graph.levels == (("a",), ("b", "c"))
    assert len(llm.requests) == 5
    assert result.transcript[-1]["step"] == "pruning"
    assert "no edge leads to 'd'" in result.transcript[-1]["faults"]


def test_dead_ends_are_pruned_back_to_the_first_level(llm, generate):
    llm.says(["a", "b"]).says(["c", "d"]).says(edges("ac", "bd")).says(["e"]).says(edges("ce"))
    assert generate(depth=3, corrections=0).graph.concepts == ("a", "c", "e")


def test_unfit_names_and_surplus_concepts_are_pruned(llm, generate):
    llm.says(["", "x" * 81, "bell\a", " a\nb ", "c", "d"])
    assert generate(width=2, corrections=0).graph.concepts == ("a b", "c")


def test_an_emptied_level_is_an_error_not_a_smaller_graph(llm, generate):
    llm.says(["a"]).says(["a"]).says(edges("aa"))
    with pytest.raises(KgwatchError, match="no valid concept was left in level 2"):
        generate(depth=2, corrections=0)


@settings(max_examples=15, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.data())
def test_a_sound_path_survives_any_junk_around_it(llm, generate, tmp_path, data):
    llm.script.clear()
    shutil.rmtree(tmp_path / "cache", ignore_errors=True)
    name = st.sampled_from(["a", "A", "b", "c", "d", "first", ""])
    names, pairs = st.lists(name, max_size=5), st.lists(st.tuples(name, name), max_size=12)
    llm.says(["first", *data.draw(names)])
    for parent, child in (("first", "second"), ("second", "third")):
        llm.says([child, *data.draw(names)]).says([*data.draw(pairs), (parent, child)])

    graph = generate(depth=3, width=3, corrections=0).graph

    assert [level[0] for level in graph.levels] == ["first", "second", "third"]
    assert max(map(len, graph.levels)) <= 3
