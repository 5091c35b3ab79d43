import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kgwatch.graph.offline import bundled_graph, lexicon_graph
from kgwatch.training.encoders.text import DEFAULT_ENCODER, TextEncoder

MISSIONS = (
    "Abuse Arrest Arson Assault Burglary Explosion Fighting RoadAccidents Robbery Shooting "
    "Shoplifting Stealing Vandalism Gun Fall"
)


@pytest.mark.parametrize("mission", MISSIONS.split())
def test_each_mission_has_a_sparse_graph(mission):
    graph = bundled_graph(mission)
    assert [len(level) for level in graph.levels] == [6, 5, 3]
    assert len(graph.edges) <= 2 * len(graph.concepts)


@pytest.mark.parametrize("spelling", ["road accidents", "ROAD_ACCIDENTS", "Road-Accidents"])
def test_any_spelling_finds_the_graph_and_is_kept(spelling):
    graph = bundled_graph(spelling)
    assert (graph.mission, graph.edges) == (spelling, bundled_graph("RoadAccidents").edges)


def test_other_missions_have_none():
    assert bundled_graph("Flooding") is None


@pytest.fixture(scope="module")
def text(tmp_path_factory):
    return TextEncoder(DEFAULT_ENCODER, None, tmp_path_factory.mktemp("text"))


@pytest.mark.parametrize(
    ("mission", "fitting", "unfitting"),
    [
        ("Climbing a fence", "climbing over a security fence", "squirrel on a fence"),
        ("Person running", "running to catch a bus", "person walking away"),
        ("ForkliftAccident", "forklift tipping over", "forklift carrying a pallet"),
        ("Smoke", "room filled with smoke", "steam rising from a vent"),
    ],
)
def test_a_graph_from_the_lexicon_fits_its_mission(mission, fitting, unfitting, text, caplog):
    concepts = lexicon_graph(mission, 3, 6, text).concepts
    assert fitting in concepts
    assert unfitting not in concepts
    assert not caplog.text


def test_a_mission_beyond_the_lexicon_keeps_its_own_words_and_warns(text, caplog):
    assert all("loitering" in name for name in lexicon_graph("Loitering", 3, 6, text).concepts)
    assert "nothing close to 'Loitering'" in caplog.text


def test_without_a_text_tower_spelling_decides():
    assert "car on fire" in lexicon_graph("CarOnFire", 3, 6, None).levels[-1]


@given(
    st.sampled_from(["Fire", "x" * 80, "火事", "a", "close view of fire"]),
    st.integers(1, 6),
    st.integers(1, 40),
)
def test_any_name_and_shape_gives_a_valid_graph(mission, depth, width):
    def embed(texts):
        return np.array([["fire" in text, len(text) / 500] for text in texts])

    graph = lexicon_graph(mission, depth, width, embed)
    assert len(graph.levels) == depth
    assert max(map(len, graph.levels)) <= width
