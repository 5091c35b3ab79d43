import itertools

import numpy as np
import pytest
from PIL import Image

from kgwatch.video.crop import busiest_square
from kgwatch.video.flow import optical_flow
from kgwatch.video.motion import STATISTICS, describe_motion, measure_motion


def texture(width, height, seed):
    coarse = np.random.default_rng(seed).uniform(0, 255, (height // 8, width // 8))
    return np.array(Image.fromarray(coarse.astype("f4")).resize((width, height), Image.BICUBIC))


def motion_of(places):
    frames = []
    for x in places:
        frames.append(texture(160, 128, 0))
        frames[-1][40:72, x : x + 32] = texture(32, 32, 1)
    steps = [measure_motion(a, b, 1 / 8) for a, b in itertools.pairwise(frames)]
    return dict(zip(STATISTICS, describe_motion(steps), strict=True))


@pytest.mark.parametrize("shift", [(0, 0), (1, -2), (-5, 3), (0, 7)])
def test_flow_finds_a_shift(shift):
    before = texture(160, 128, 0)
    flow, _ = optical_flow(before, np.roll(before, shift, axis=(0, 1)))
    np.testing.assert_allclose(np.median(flow, axis=(1, 2)), shift, atol=0.3)


def test_a_still_picture_has_no_motion():
    assert not any(motion_of([40] * 9).values())


def test_shaking_differs_from_walking_at_the_same_speed():
    walking, shaking = motion_of(range(20, 47, 3)), motion_of([40, 43] * 4 + [40])
    assert shaking["speed"] == pytest.approx(walking["speed"], rel=0.15)
    for name in ("jerky movement", "back-and-forth movement"):
        assert shaking[name] > 2 * walking[name]


@pytest.mark.parametrize(("width", "height"), [(320, 240), (640, 360), (203, 360), (1280, 200)])
def test_the_crop_is_a_square_inside_the_picture_round_the_activity(width, height):
    activity = np.zeros((32, 40))
    activity[2:5, 36:39] = 10
    left, top, right, bottom = busiest_square(activity, width, height)
    assert right - left == bottom - top < min(width, height)
    assert 0 <= left <= 37.5 / 40 * width <= right <= width
    assert 0 <= top <= 3.5 / 32 * height <= bottom <= height
