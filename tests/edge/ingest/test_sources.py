from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kgwatch.edge.ingest.sources import MAX_SOURCES, parse_sources
from kgwatch.errors import KgwatchError
from kgwatch.video.mask import rectangle


def test_names_are_given_or_taken_from_the_source(tmp_path, monkeypatch):
    monkeypatch.setenv("YARD", "rtsp://127.0.0.1/main")
    (file := tmp_path / "day=2.mp4").touch()
    texts = [str(file), f"shop door={file}", "rtsp://127.0.0.1:8554/till", "${YARD}", "/dev/video7"]
    sources = parse_sources(texts)
    assert [s.name for s in sources] == [
        "day=2",
        "shop door",
        "127.0.0.1:8554/till",
        "YARD",
        "video7",
    ]
    assert [s.live for s in sources] == [False, False, True, True, True]
    assert sources[1].place == Path(file)


@pytest.mark.parametrize(
    "template",
    [
        "rtsp://admin:{}@127.0.0.1/live",
        "door=rtsp://admin:{}@127.0.0.1/live?channel=1",
        "http://127.0.0.1/video.cgi?user=admin&pwd={}",
        "rtsp://127.0.0.1/user=admin&password={}&channel=1.sdp",
        "rtsp:/admin:{}@127.0.0.1/live",
        "admin:{}@127.0.0.1/live?channel=1",
        "rstp://admin:{}@127.0.0.1/live",
    ],
)
@given(st.text(":/?#@=&%[] $x1", max_size=4), st.text(":/?#@=&%[] $x1", max_size=4))
def test_no_password_reaches_a_name_or_a_message(template, start, end):
    try:
        shown = " ".join(
            f"{s} {s.place}" for s in parse_sources([template.format(f"{start}hunter{end}")])
        )
    except KgwatchError as error:
        shown = str(error)
    assert "hunter" not in shown


def test_a_password_from_the_environment_may_hold_any_character(monkeypatch):
    monkeypatch.setenv("SECRET", "a/b@c?d#e%41")
    (source,) = parse_sources(["rtsp://admin:${SECRET}@127.0.0.1/live"])
    assert source.place.login == ("admin", "a/b@c?d#e%41")
    assert source.place.host == "127.0.0.1"


def test_masks_go_to_the_camera_that_they_name():
    texts = ["a=rtsp://127.0.0.1/1", "b=rtsp://127.0.0.1/2"]
    a, b = parse_sources(texts, ["b=0,0,1,0.25", "b=.5, .5, 1, 1"])
    assert (a.masks, b.masks) == ((), (rectangle(0, 0, 1, 0.25), rectangle(0.5, 0.5, 1, 1)))


@pytest.mark.parametrize(
    ("texts", "masks", "message"),
    [
        (["missing.mp4"], [], r"missing\.mp4"),
        (["rtsp://u:${NOT_SET_ANYWHERE}@127.0.0.1/"], [], "NOT_SET_ANYWHERE"),
        (["rtsp://127.0.0.1/a?c=1", "rtsp://127.0.0.1/a?c=2"], [], "NAME=SOURCE"),
        (["a=rtsp://127.0.0.1/"], ["b=0,0,1,1"], "one of: a"),
        (["a=rtsp://127.0.0.1/"], ["a=0,0,640,120"], "fractions"),
        (["a=rtsp://127.0.0.1/"], ["a=0,0,nan,1"], "fractions"),
        (["x"] * (MAX_SOURCES + 1), [], "limit"),
    ],
)
def test_mistakes_are_named(texts, masks, message):
    with pytest.raises(KgwatchError, match=message):
        parse_sources(texts, masks)
