from dataclasses import replace
from itertools import count

import numpy as np
import pytest

from kgwatch.adaptation.segments import Segment
from kgwatch.evaluation.simulation.shifts import before_shift
from kgwatch.inference.detector import Detector
from tests import made_up


@pytest.fixture(scope="package")
def shipped():
    box = before_shift(made_up.setup(), "Stealing")
    box.bundle.vocabulary = made_up.vocabulary()
    return box


@pytest.fixture
def site(shipped):
    return Site(shipped.anew())


class Site:
    """Cameras that never show the same clip twice, and an operator whom the test directs."""

    def __init__(self, box):
        self.box, self._numbers, self._random = box, count(5000), np.random.default_rng(0)

    @property
    def trends(self):
        return self.box.graph_state.trends

    def clip(self, label="Normal", offset=0.0):
        return made_up.example(label, next(self._numbers), offset=offset)

    def film(self, **shares):
        """A camera that shows each class with this probability, and is otherwise normal."""
        labels, chances = [*shares, "Normal"], [*shares.values(), 1 - sum(shares.values())]
        return lambda: self.clip(str(self._random.choice(labels, p=chances)))

    def watch(self, days, **cameras):
        for _ in range(days):
            clips = [
                (name, film()) for _ in range(64 // len(cameras)) for name, film in cameras.items()
            ]
            self.box.watch([replace(c, video=replace(c.video, site=name)) for name, c in clips])

    def days(self, days, **cameras):
        """Watch, with an update each day. Returns those that were accepted."""
        updates = []
        for _ in range(days):
            self.watch(1, **cameras)
            updates.append(self.box.adapt())
        return [update for update in updates if update.accepted]

    def review(self, clip, verdict, mission="", **fields):
        features = self.box.videos.features(clip).astype(np.float16)
        segment = Segment("door", 0.0, features, clip.video.name, verdict, mission, **fields)
        others = [s for s in self.box.memory.reviewed if s.id != segment.id]
        self.box.memory = replace(self.box.memory, reviewed=[*others, segment])

    def roll_back(self, to):
        undone = [*self.box.memory.undone, (to, self.box.graph_state)]
        self.box.memory, self.box.graph_state = replace(self.box.memory, undone=undone), to

    def readings(self, clip):
        detector = Detector(self.box.bundle, self.box.graph_state)
        return detector.steps(detector.camera(), clip.sequence.times, clip.sequence.features)

    def peak(self, clip):
        return max(reading.score for reading in self.readings(clip))

    def alerting(self, film, threshold=None):
        """The share of 40 new clips that alert."""
        threshold = threshold or self.box.bundle.threshold
        return np.mean([self.peak(film()) > threshold for _ in range(40)])
