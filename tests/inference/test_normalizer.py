import numpy as np

from kgwatch.inference.feature_spec import FeatureSpec
from kgwatch.inference.normalizer import BASELINE_S, FROZEN_S, FeatureNormalizer
from kgwatch.video.motion import STATISTICS
from kgwatch.video.sampler import Sampling

SPEC = FeatureSpec(name="test", width=2, sampling=Sampling())
SIZE = 2 + len(STATISTICS)
OPTICS = FeatureNormalizer(SPEC, "grounded", np.zeros(SIZE, "f4"), np.ones(SIZE, "f4"))


class Camera:
    def __init__(self):
        self.normal, self.time_s = OPTICS.new_camera(), 0.0

    def show(self, seconds, appearance=0.0, motion=0.0, event_open=False):
        """The last feature row's appearance and motion."""
        times = self.time_s + np.arange(0.5, seconds + 0.5, 0.5)
        self.time_s = times[-1]
        row = np.r_[np.full(4, appearance), np.full(len(STATISTICS), motion)].astype("f4")
        feature_row = OPTICS.normalize(
            self.normal, times, np.tile(row, (len(times), 1)), event_open
        )[-1]
        return feature_row[0], feature_row[2]


def test_a_lasting_change_becomes_normal_and_a_brief_one_does_not():
    camera = Camera()
    camera.show(BASELINE_S)
    assert camera.show(5, appearance=1)[0] > 0.95
    assert abs(camera.show(4 * BASELINE_S, appearance=1)[0]) < 0.05


def test_an_open_event_freezes_the_normal_until_the_timeout():
    camera = Camera()
    assert camera.show(FROZEN_S - 1, appearance=1, event_open=True)[0] == 1
    assert camera.show(BASELINE_S, appearance=1, event_open=True)[0] < 0.2


def test_idle_hours_do_not_make_ordinary_movement_look_violent():
    camera = Camera()
    walking = camera.show(BASELINE_S, motion=2)[1]
    camera.show(4 * BASELINE_S)
    assert abs(camera.show(0.5, motion=2)[1] - walking) < 0.01
