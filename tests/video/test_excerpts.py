import io

import av
import numpy as np
import pytest
from PIL import Image

from kgwatch.video.excerpts import frames_in, picture_at, thumbnail


@pytest.fixture(params=["mp4", "mkv", "avi", "ts"])
def counting(tmp_path, request):
    """One frame a second, whose grey level is three times its time."""
    with av.open(str(path := tmp_path / f"a.{request.param}"), "w") as video:
        stream = video.add_stream("libx264", 1, {"g": "7"}, width=32, height=32)
        for second in range(80):
            grey = np.full((32, 32, 3), 3 * second, np.uint8)
            video.mux(stream.encode(av.VideoFrame.from_ndarray(grey)))
        video.mux(stream.encode())
    return path


def test_a_thumbnail_shows_its_own_moment(counting, tmp_path):
    for second in (0, 3, 33, 45):
        picture = Image.open(io.BytesIO(picture_at(counting, second + 0.2)))
        assert np.mean(picture) / 3 == pytest.approx(second, abs=0.49)
    assert picture_at(tmp_path / "absent.mp4", 1) is None


def test_spans_give_each_of_their_frames_once_and_in_order(counting):
    frames = list(frames_in(counting, [(78, 99), (-4, 1), (45, 46), (44, 48), (50.2, 50.4)]))
    wanted = [0, 1, 44, 45, 46, 47, 48, 78, 79]
    assert [frame.time_s for frame in frames] == wanted
    assert [round(thumbnail(frame).mean() / 3) for frame in frames] == wanted
