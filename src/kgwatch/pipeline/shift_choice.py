"""Which shifts a run simulates."""

from collections import Counter
from collections.abc import Sequence

from kgwatch.data.dataset import NORMAL, Video
from kgwatch.data.labels import label_key
from kgwatch.errors import KgwatchError
from kgwatch.pipeline.params import Params

type Shift = tuple[str, str]
SYNTHETIC_SHIFT = ("Fighting", "Arson")


def shifts_to_run(params: Params, videos: Sequence[Video]) -> list[Shift]:
    """The user's shifts, or else one from the commonest class to the next, if there are two."""
    if params.simulate.shifts is not None:
        return check_shifts(params.simulate.shifts, videos)
    classes = _classes(videos)
    if len(classes) < 2:
        return []
    return [SYNTHETIC_SHIFT if params.data is None else (classes[0], classes[1])]


def check_shifts(shifts: Sequence[Shift], videos: Sequence[Video]) -> list[Shift]:
    """The shifts, each once, in the data's spelling of their classes."""
    classes = {label_key(label): label for label in _classes(videos)}
    for before, after in shifts:
        if label_key(before) == label_key(after):
            raise KgwatchError(f"simulate.shifts: [{before}, {after}] needs two different classes")
        for label in (before, after):
            if label_key(label) not in classes:
                raise KgwatchError(
                    f"simulate.shifts: {label!r} is not a mission with both training and test "
                    f"videos. Those are: {', '.join(sorted(classes.values())) or 'none'}"
                )
    return list(dict.fromkeys((classes[label_key(a)], classes[label_key(b)]) for a, b in shifts))


def _classes(videos: Sequence[Video]) -> list[str]:
    """The anomalous classes that can be trained and tested, from the most training videos down."""
    counts = Counter(video.label for video in videos if video.split == "train")
    tested = {video.label for video in videos if video.split == "test"} - {NORMAL}
    return sorted(tested & counts.keys(), key=lambda label: (-counts[label], label))
