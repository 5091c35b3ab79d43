from dataclasses import replace

import pytest
from pydantic import ValidationError

from kgwatch.errors import KgwatchError
from kgwatch.graph.generate import generate_graph
from kgwatch.graph.offline import bundled_graph
from kgwatch.graph.settings import GraphSettings
from kgwatch.graph.storage import save_graph


@pytest.fixture
def offline(tmp_path):
    return lambda mission, **settings: generate_graph(
        mission, GraphSettings(**settings), None, tmp_path / "cache"
    )


def test_offline_a_bundled_graph_is_used_where_it_fits(offline):
    assert offline("Arson").graph == bundled_graph("Arson")
    assert offline("Arson").source == "bundled"
    for result in (offline("Flood"), offline("Arson", depth=2), offline("Arson", width=4)):
        assert result.source == "lexicon"


def test_the_users_file_comes_before_every_other_source(llm, generate, offline, graph, tmp_path):
    save_graph(graph, tmp_path / "our fire graph.YML")
    (tmp_path / "._Arson.yaml").write_bytes(b"\x00\x05\x16\x07")
    (tmp_path / "notes.txt").write_text("not a graph")

    result = generate("ARSON", folder=tmp_path)

    assert (result.graph, result.source) == (replace(graph, mission="ARSON"), "file")
    assert llm.requests == []
    assert offline("Fall", folder=tmp_path).source == "bundled"


def test_a_users_file_is_never_passed_over_silently(offline, graph, tmp_path):
    with pytest.raises(KgwatchError, match="does not exist"):
        offline("Arson", folder=tmp_path / "misspelt")
    save_graph(graph, tmp_path / "Arson.yaml")
    save_graph(graph, tmp_path / "Fall.yaml")
    with pytest.raises(KgwatchError, match="named after 'Fall', but its mission is 'Arson'"):
        offline("Fall", folder=tmp_path)
    with pytest.raises(KgwatchError, match=r"several graphs for 'Arson': Arson\.yaml, Fall\.yaml"):
        offline("Arson", folder=tmp_path)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"endpoint": "localhost:8080", "model": "m"}, "must be a URL"),
        ({"endpoint": "http://me:hunter2@localhost/v1", "model": "m"}, "no credentials"),
        ({"endpoint": "http://localhost/v1?key=hunter2", "model": "m"}, "no credentials"),
        ({"endpoint": "http://me:hunter2/x@localhost/v1", "model": "m"}, "no credentials"),
        ({"endpoint": "http://localhost:http/v1", "model": "m"}, "must be a URL"),
        ({"endpoint": "http://localhost/v1"}, "both endpoint and model"),
        ({"model": "m"}, "both endpoint and model"),
        ({"conceptnet": "assertions.csv"}, "needs an endpoint"),
        ({"depth": 7}, "less than or equal to 6"),
    ],
)
def test_settings_that_cannot_work_are_refused(settings, message):
    with pytest.raises(ValidationError, match=message) as failure:
        GraphSettings(**settings)
    assert "hunter2" not in str(failure.value)
