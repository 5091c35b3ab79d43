from collections import Counter

import numpy as np
import pytest

from kgwatch.data.catalogue import read_catalogue
from kgwatch.video.decode import VideoReader
from kgwatch.video.synthetic import Event, draw_dataset, draw_video
from kgwatch.video.synthetic.animations import ANIMATIONS


def film(tmp_path, events, seconds, **options):
    with VideoReader(draw_video(tmp_path / "a.mp4", events, seconds, **options)) as reader:
        return np.array([frame.grey(160, 120) for frame in reader], float)


def changed(a, b):
    return (np.abs(a - b) > 20).mean()


def test_the_set_is_a_valid_catalogue_with_every_class_in_every_split(tmp_path):
    catalogue = read_catalogue(draw_dataset(tmp_path / "set", clips={"Normal": 4, "Arson": 4}))
    counts = Counter((video.label, video.split) for video in catalogue.videos)
    assert (catalogue.missions, len(counts)) == (("Arson",), 6)
    assert len({video.path.read_bytes() for video in catalogue.videos}) == 8


def test_the_seed_decides_the_bytes(tmp_path):
    first, again, other = (
        (draw_dataset(tmp_path / str(i), seed, {"Arson": 1}).parent / "Arson/000.mp4").read_bytes()
        for i, seed in enumerate([1, 1, 2])
    )
    assert first == again != other


@pytest.mark.parametrize("kind", sorted(set(ANIMATIONS) - {"Smoke"}))
def test_an_event_shows_only_during_its_time(tmp_path, kind):
    frames = film(tmp_path, [Event(kind, 1, 2)], 3, fps=3)
    assert [changed(frame, frames[0]) > 0.003 for frame in frames] == [0, 0, 0, 1, 1, 1, 0, 0, 0]


def test_an_idle_scene_has_sensor_noise_and_nothing_else(tmp_path):
    frames = film(tmp_path, [], 1, size=(640, 360), codec="libx265", fps=5)
    assert np.abs(frames[-1] - frames[0]).max() < 20
    assert not np.array_equal(frames[-1], frames[0])


def test_smoke_grows_too_slowly_to_show_as_motion(tmp_path):
    frames = film(tmp_path, [Event("Smoke")], 60, fps=1)
    assert max(map(changed, frames, frames[1:], strict=False)) < changed(frames[0], frames[-1]) / 5


def test_a_fallen_person_stays_and_lies_still(tmp_path):
    frames = film(tmp_path, [Event("Fall", 1)], 8, fps=2)
    assert changed(frames[6], frames[-1]) < 0.0005 < 0.005 < changed(frames[0], frames[-1])
