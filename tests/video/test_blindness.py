import numpy as np
import pytest

from kgwatch.video.blindness import BLANK, FROZEN, SIZE, TURNED, BlindnessCheck

SHAPE = SIZE[::-1]
NOTHING_HIDDEN = np.zeros(SHAPE, bool)


def scene(seed):
    return np.random.default_rng(seed).integers(40, 200, (32, 40)).repeat(4, 0).repeat(4, 1)


ROOM = scene(0)


def reasons(*spans, hidden=NOTHING_HIDDEN):
    """What is said after each span of (seconds, picture, noise), under a running clock."""
    check, random, time_s, said = BlindnessCheck(), np.random.default_rng(0), 0, []
    for seconds, picture, noise in spans:
        for _ in range(seconds):
            pixels = (picture + noise * random.normal(size=SHAPE)).clip(0, 255).astype(np.uint8)
            pixels[4:12, 4:28] = random.integers(0, 255, (8, 24))
            check.push(time_s := time_s + 1, pixels, hidden)
        said.append(check.reason)
    return said


@pytest.mark.parametrize(
    ("picture", "noise", "reason"),
    [
        (0, 0, BLANK),
        (25, 3, BLANK),
        (np.linspace(90, 150, 160), 1, BLANK),
        (scene(1), 1, TURNED),
        (ROOM, 0, FROZEN),
    ],
)
def test_a_blind_camera_is_reported_within_two_minutes_and_recovers(picture, noise, reason):
    spans = (10, ROOM, 1), (50, picture, noise), (20, picture, noise), (5, ROOM, 1)
    assert reasons(*spans) == [None, None, reason, None]


@pytest.mark.parametrize(("picture", "noise"), [(ROOM, 0.5), (ROOM / 10, 3), (255 - ROOM, 2)])
def test_a_still_room_a_dark_night_and_infrared_are_not_blind(picture, noise):
    assert reasons((10, ROOM, 1), (150, picture, noise)) == [None, None]


def test_a_new_view_is_the_usual_one_once_things_move_in_it():
    empty, visited = scene(1), scene(1)
    visited[32:80, 32:80] = 0
    visits = [(1, picture, 1) for picture in (empty, visited) * 6]
    said = reasons((10, ROOM, 1), (70, empty, 1), *visits, (100, empty, 1))
    assert (said[1], said[-1]) == (TURNED, None)


def test_a_large_mask_is_not_blindness():
    hidden = np.arange(160)[None].repeat(128, 0) < 144
    assert reasons((70, np.where(hidden, 128, ROOM), 1), hidden=hidden) == [None]
