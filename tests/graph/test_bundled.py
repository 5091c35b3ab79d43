import pytest

from kgwatch.graph.offline import bundled_graph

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
