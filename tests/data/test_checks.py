import re
import shutil
import socket

import numpy as np
import pytest

from kgwatch.data.catalogue import read_catalogue
from kgwatch.data.checks import check_catalogue, check_examples
from kgwatch.data.data_docs import DataDocs, data_docs
from kgwatch.data.dataset import Example, FeatureSequence
from kgwatch.errors import KgwatchError

NORMAL = ["n1.mp4,Normal,train", "n2.mp4,Normal,val", "n3.mp4,Normal,test"]


@pytest.fixture
def catalogue_of(lay_out):
    def catalogue_of(rows, missions=None):
        manifest = "\n".join(["path,label,split,group,start_s,end_s", *rows])
        folder = lay_out([row.split(",")[0] for row in rows], manifest=manifest)
        return read_catalogue(folder, missions)

    return catalogue_of


@pytest.fixture
def docs(tmp_path):
    return DataDocs(tmp_path / "docs", "shop")


def embedded(video, value=1.0, width=4, gaps=()):
    return Example(
        video, FeatureSequence(np.zeros(1), np.full((1, width), value, np.float32), 60, 2.0, gaps)
    )


def test_normal_footage_alone_passes_without_a_connection(
    catalogue_of, docs, tmp_path, monkeypatch
):
    attempts = []
    monkeypatch.setattr(socket.socket, "connect", lambda *call: attempts.append(call))
    monkeypatch.setattr(socket, "getaddrinfo", lambda *call, **_: attempts.append(call))
    assert check_catalogue(catalogue_of(NORMAL), docs) == []
    assert attempts == []


def test_thin_and_misspelt_classes_are_noted(catalogue_of, docs, tmp_path):
    rows = [*NORMAL, "a.mp4,Fighting,train", "b.mp4,Fihgting,test"]
    notes = "\n".join(check_catalogue(catalogue_of(rows, ["Fighting", "Fall"]), docs))
    assert "Fall has no training video" in notes
    assert "Fighting has no validation video" in notes
    assert "Fighting has no test video" in notes
    assert "Fighting and Fihgting" in notes


def test_a_test_only_set_serves_evaluation_but_not_training(catalogue_of, docs, tmp_path):
    catalogue = catalogue_of(["n.mp4,Normal,test", "a.mp4,Gun,test"])
    assert check_catalogue(catalogue, docs, for_training=False) == []
    with pytest.raises(KgwatchError, match="0 in train, 0 in val and 1 in test"):
        check_catalogue(catalogue, docs)


def test_all_faults_come_in_one_message(catalogue_of, docs, tmp_path):
    catalogue = catalogue_of(
        [
            *NORMAL,
            "a.mp4,Gun,train,door",
            "b.mp4,Gun,test,door,0,1",
            "c.mp4,Gun,test",
            "d.mp4,Gun,train",
            "e.mp4,Gun,train",
        ]
    )
    shutil.copy(tmp_path / "n1.mp4", tmp_path / "n3.mp4")
    (tmp_path / "d.mp4").write_text("not video")
    (tmp_path / "e.mp4").write_text("")
    with pytest.raises(KgwatchError, match="7 problems") as raised:
        check_catalogue(catalogue, docs)
    for part in (
        "line 6: b.mp4 is in test, but its group door has a.mp4 in train",
        "line 4: n3.mp4 is in test, but identical files are not: n1.mp4 in train",
        "c.mp4 is a test video of Gun with no interval",
        "d.mp4: it is not a video",
        "e.mp4: it is not a video",
    ):
        assert part in str(raised.value)


def test_intervals_are_clipped_and_damage_is_reported(catalogue_of, docs, tmp_path):
    catalogue = catalogue_of(["a.mp4,Gun,test,,1,2.066", "b.mp4,Gun,test,,1,45"])
    examples = [embedded(catalogue.videos[0], gaps=((0.5, 1),)), embedded(catalogue.videos[1])]
    clipped, notes = check_examples(catalogue, examples, docs)
    assert [example.video.intervals for example in clipped] == [((1, 2),), ((1, 2),)]
    assert notes == [
        "an event ends 43 s after the end of b.mp4, and is clipped",
        "a.mp4 is damaged or cut off; these seconds are lost: 0.5-1.0",
    ]


def test_bad_embeddings_and_an_interval_outside_its_video(catalogue_of, docs, tmp_path):
    catalogue = catalogue_of(["a.mp4,Gun,test,,0,1", "a.mp4,Gun,test,,2,3", *NORMAL])
    a, nan, infinite, wide = catalogue.videos
    examples = [
        embedded(a),
        embedded(nan, np.nan),
        embedded(infinite, np.inf),
        embedded(wide, 1, 5),
    ]
    with pytest.raises(KgwatchError, match="4 problems") as raised:
        check_examples(catalogue, examples, docs)
    assert "manifest.csv line 3: the event starts after the end of a.mp4" in str(raised.value)


def test_the_pages_name_the_one_row_that_left_its_group(catalogue_of, tmp_path):
    rows = [f"{n:02}.mp4,Gun,{'test' if n == 13 else 'train'},door" for n in range(15)]
    with (
        pytest.raises(KgwatchError, match=r"(?s)a problem.*13\.mp4.*docs/index\.html"),
        data_docs(tmp_path / "docs", "shop") as docs,
    ):
        check_catalogue(catalogue_of(NORMAL + rows), docs)
    index = (docs.folder / "index.html").read_text()
    assert "Data checks of shop" in index and "Failed</b>" in index
    assert "<td>13.mp4</td><td>manifest.csv line 18</td><td>door</td><td>test</td>" in index
    (page,) = docs.folder.glob("validations/videos/**/*.html")
    assert set(re.findall(r"\d\d\.mp4", page.read_text())) == {"13.mp4"}


def test_the_pages_show_names_as_text_and_may_fetch_nothing(catalogue_of, tmp_path):
    catalogue = catalogue_of([*NORMAL, "<img src=x>{0}$a.mp4,<b>Gun,train"])
    with pytest.raises(KgwatchError), data_docs(tmp_path / "docs", "<b>Gun") as docs:
        check_catalogue(catalogue, docs)
        check_examples(catalogue, [embedded(catalogue.videos[0], np.nan)], docs)
    pages = [page.read_text() for page in docs.folder.rglob("*.html")]
    assert any("&lt;img src=x&gt;" in page for page in pages)
    assert not any("<img src=x>" in page or "<b>Gun" in page for page in pages)
    assert all("default-src 'none'" in page for page in pages)
    assert (docs.folder / "index.html").read_text().count("<li>") == 3
