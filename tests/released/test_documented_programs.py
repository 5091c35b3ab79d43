"""The Python examples of the manual run as they are printed."""

import re
import shutil

import numpy as np
import pytest

from kgwatch.api import Bundle, KgwatchError, score_frames
from kgwatch.data.catalogue import read_catalogue
from kgwatch.data.features import read_features
from tests.workspaces import CHECKOUT


def example_with(text):
    pages = "\n".join(page.read_text() for page in sorted((CHECKOUT / "docs").glob("*.md")))
    (code,) = (code for code in re.findall(r"```python\n(.*?)```", pages, re.S) if text in code)
    return code


@pytest.fixture(autouse=True)
def in_released(released, monkeypatch):
    monkeypatch.chdir(released)


def test_scoring_a_video(released, capsys):
    shutil.copytree("bundle", "artifacts/bundle")
    exec(example_with("from kgwatch.api import"), {})
    assert re.match(r"5\.8 Fighting \['[^']+', '[^']+', '[^']+'\]\n", capsys.readouterr().out)


def test_scoring_frames():
    bundle, picture = Bundle.open("bundle"), np.zeros((48, 64, 3), np.uint8)
    readings = score_frames(((tick / 8, picture) for tick in range(16)), bundle)
    assert [reading.time_s for reading in readings] == [0.25, 0.75, 1.25, 1.75]
    with pytest.raises(KgwatchError):
        list(score_frames([(0, picture[..., 0])], bundle))


def test_drawing_a_video(released):
    (released / "yard.mp4").unlink()
    exec(example_with("draw_video(").replace("seconds=60", "seconds=1"), {})
    assert (released / "yard.mp4").stat().st_size


def test_saving_precomputed_features(released):
    (released / "footage" / "Stealing").mkdir(parents=True)
    given = {"np": np, "features": np.ones((3, 5)), "times": np.arange(3.0)}
    exec(example_with("np.savez("), given)
    (example,), encoder = read_features(read_catalogue(released / "footage"))
    assert (encoder, example.sequence.frames) == ("i3d-rgb 224px 16-frame", 1836)
