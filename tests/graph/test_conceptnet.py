import gzip
import json

import pytest

from kgwatch.errors import KgwatchError
from kgwatch.graph.conceptnet import ConceptNet


def assertion(relation, start, end, weight):
    nodes = [f"/r/{relation}", f"/c/{start}", f"/c/{end}"]
    uri = "/a/[" + ",".join(node + "/" for node in nodes) + "]"
    return "\t".join([uri, *nodes, json.dumps({"dataset": "/d/test", "weight": weight})]) + "\n"


ASSERTIONS = "".join(
    [
        assertion("RelatedTo", "en/arson/n/wn/act", "en/fire", 1.0),
        assertion("UsedFor", "en/petrol_can/n", "en/arson", 2.5),
        assertion("RelatedTo", "en/arson", "fr/incendie", 9.0),
        assertion("Antonym", "en/arson", "en/firefighting", 9.0),
        assertion("RelatedTo", "en/arson", "en/ice", -1.0),
        assertion("Causes", "en/fire", "en/smoke", 1.0),
        assertion("RelatedTo", "en/the", "en/article", 9.0),
    ]
)


@pytest.fixture
def assertions(tmp_path):
    path = tmp_path / "assertions.csv.gz"
    path.write_bytes(gzip.compress(ASSERTIONS.encode()))
    return path


def test_english_neighbours_come_strongest_first(assertions, tmp_path):
    related = ConceptNet(assertions, tmp_path / "cache").related
    assert related(["Arson"]) == ["petrol can", "fire"]
    assert related(["petrol can", "near the fire"]) == ["arson", "smoke"]
    assert related(["'; DROP TABLE ties"]) == []


def test_each_levels_prompt_offers_candidates(assertions, llm, generate):
    llm.says(["open fire"]).says(["smoke rising"]).says([["open fire", "smoke rising"]])
    generate(depth=2, conceptnet=assertions)
    assert '["petrol can", "fire"]' in llm.prompts[0]
    assert '["arson", "smoke"]' in llm.prompts[1]


def test_the_index_is_kept_until_the_file_changes(tmp_path):
    path, cache = tmp_path / "assertions.csv", tmp_path / "cache"
    path.write_text(ASSERTIONS, encoding="utf-8-sig", newline="\r\n")
    ConceptNet(path, cache)
    (index,) = cache.iterdir()
    inode = index.stat().st_ino
    assert ConceptNet(path, cache).related(["smoke"]) == ["fire"]
    assert index.stat().st_ino == inode

    path.write_text(assertion("IsA", "en/smoke", "en/aerosol", 1.0))
    assert ConceptNet(path, cache).related(["smoke"]) == ["aerosol"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (gzip.compress(ASSERTIONS.encode())[:-30], "cannot index"),
        (b"not gzip", "cannot index"),
        (gzip.compress(ASSERTIONS.replace("\t", ",").encode()), "five tab-separated columns"),
        (gzip.compress(ASSERTIONS[:-9].encode()), "line 7 does not end in JSON"),
    ],
    ids=["cut short", "not gzip", "commas", "broken line"],
)
def test_a_bad_file_is_refused_and_leaves_no_index(assertions, tmp_path, content, message):
    assertions.write_bytes(content)
    with pytest.raises(KgwatchError, match=message):
        ConceptNet(assertions, tmp_path / "cache")
    assert list((tmp_path / "cache").iterdir()) == []
