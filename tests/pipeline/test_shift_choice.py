from pathlib import Path
from types import SimpleNamespace

import pytest

from kgwatch.data.dataset import Video
from kgwatch.errors import KgwatchError
from kgwatch.pipeline.shift_choice import shifts_to_run

COUNTS = {"Normal": (9, 1), "Gun": (2, 1), "RoadAccidents": (3, 1), "Fall": (1, 1), "Riot": (8, 0)}


def choose(shifts, counts=COUNTS):
    videos = [
        Video("v", Path("v"), label, split, "g")
        for label, (train, test) in counts.items()
        for split in ["train"] * train + ["test"] * test
    ]
    params = SimpleNamespace(data=Path("data"), simulate=SimpleNamespace(shifts=shifts))
    return shifts_to_run(params, videos)


def test_the_default_goes_between_the_commonest_classes_that_can_be_tested():
    assert choose(None) == [("RoadAccidents", "Gun")]
    assert choose(None, {"Normal": (9, 1), "Gun": (2, 1)}) == []
    assert choose(()) == []


def test_classes_are_matched_however_they_are_spelt():
    assert choose([("gun", "road accidents"), ("Gun", "RoadAccidents")]) == [
        ("Gun", "RoadAccidents")
    ]


@pytest.mark.parametrize("shift", [("Gun", "Riot"), ("Normal", "Gun"), ("Gun", "gun")])
def test_a_shift_that_cannot_be_run_is_refused(shift):
    with pytest.raises(KgwatchError, match=r"simulate\.shifts"):
        choose([shift])
