from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kgwatch.errors import KgwatchError
from kgwatch.graph.storage import graph_filename, load_graph, save_graph
from kgwatch.yaml_tree import MAX_FILE_BYTES

TYPED = """\
mission: Arson
levels:
  - flames: [fire spreading]
    petrol can: [pouring fuel]
  - pouring fuel: [house ablaze]
    fire spreading: [house ablaze]
  - house ablaze: []
"""


@pytest.fixture
def load(tmp_path):
    def write_and_load(content):
        path = tmp_path / "Arson.yaml"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return load_graph(path)

    return write_and_load


@given(st.data())
def test_any_graph_survives_saving(graphs, tmp_path_factory, data):
    graph, path = data.draw(graphs), tmp_path_factory.getbasetemp() / "graph.yaml"
    save_graph(graph, path)
    assert load_graph(path) == graph


@pytest.mark.parametrize(
    "content",
    [
        TYPED,
        TYPED.replace("\n", " \r\n\r\n").encode("utf-8-sig"),
        TYPED.encode("utf-16"),
        TYPED.replace(" ", "\N{NO-BREAK SPACE}"),
        "---\n# Our own graph\n" + TYPED + "...\n",
        TYPED.replace("mission", "Mission").replace("levels", "LEVELS"),
        TYPED.replace("[pouring fuel]", "[Pouring\N{NO-BREAK SPACE} Fuel, pouring fuel, ]"),
        TYPED.replace("[house ablaze]", "house ablaze"),
        TYPED.replace("house ablaze: []", "house ablaze:"),
        TYPED.replace("house ablaze: []", "[house ablaze]"),
    ],
)
def test_ways_of_typing_one_graph(load, graph, content):
    assert load(content) == graph


def test_words_that_yaml_would_convert_stay_words(load):
    graph = load("mission: 007\nlevels:\n- no: [off, 12:30]\n- [off, 12:30]\n")
    assert (graph.mission, graph.concepts) == ("007", ("no", "off", "12:30"))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (TYPED.replace("petrol can", "flames"), "'flames' in level 1 repeats"),
        (TYPED.replace("[pouring fuel]", "[poring fuel]"), "'poring fuel' is in no level"),
        (TYPED.replace("[pouring fuel]", "[house ablaze]"), "'petrol can' leads to 'house ablaze'"),
        (TYPED.replace("[pouring fuel]", "[{a: b}]"), "line 4: what 'petrol can' leads to must"),
        (TYPED.replace("    petrol", "\tpetrol"), "line 4 is not valid YAML"),
        (TYPED.replace("petrol can", "!petrol can"), "line 4: put a name .* in quotes"),
        (TYPED + "mission: Fire\n", "line 8: 'mission' is given twice"),
        (TYPED.replace("levels", "levls"), "line 2: expected 'mission' or 'levels', found 'levls'"),
        (TYPED + "---\n" + TYPED, "line 8 is not valid YAML"),
        ("mission: Arson\nlevels:\n  flames: []", "start each level with a dash"),
        (r'mission: "\UFFFFFFFF"', "not text that YAML allows"),
        ("", "needs 'mission' and 'levels'"),
        (TYPED.replace("flames", "café").encode("cp1252"), "save it as UTF-8"),
        ("a: &a [x, x]\nb: &b [*a, *a]\nc: [*b, *b]", "line 2: aliases are not allowed"),
        ("levels: " + "[" * 5000, "nested too deeply"),
        ("#" * (MAX_FILE_BYTES + 1), "at most 1,000,000 bytes"),
    ],
    ids=lambda value: repr(value)[-30:],
)
def test_a_bad_edit_is_explained(load, content, message):
    with pytest.raises(KgwatchError, match=r"Arson\.yaml: .*" + message):
        load(content)


@given(st.text("mission levels:-[]{},&*!|>?'\"\\U09\n#%", max_size=40), st.integers(0, len(TYPED)))
def test_any_edit_loads_or_is_explained(tmp_path_factory, edit, position):
    path = tmp_path_factory.getbasetemp() / "edited.yaml"
    path.write_text(TYPED[:position] + edit + TYPED[position:])
    try:
        assert load_graph(path).concepts
    except KgwatchError as error:
        assert str(error).startswith(str(path))


def test_file_names_are_safe_and_distinct():
    missions = ["Fall", "../Fall", "a/b", "a b", "a_b", "a\\b", ".", "火事", "𠀀" * 80]
    names = [graph_filename(mission) for mission in missions]
    assert names[0] == "Fall.yaml"
    assert len(set(names)) == len(missions)
    for name in names:
        assert Path(name).name == name and not name.startswith(".") and len(name.encode()) < 255
