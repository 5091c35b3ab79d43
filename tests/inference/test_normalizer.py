import numpy as np
import pytest

from kgwatch.inference.feature_spec import FeatureSpec
from kgwatch.inference.normalizer import BASELINE_S, VideoNormalizer
from kgwatch.video.motion import STATISTICS
from kgwatch.video.sampler import Sampling

SPEC = FeatureSpec(name="test", width=2, sampling=Sampling())
NORMALIZER = VideoNormalizer.with_phrases(SPEC, np.array([[9, 0], [0, -9]], "f4"))


class Camera:
    def __init__(self):
        self.baseline, self.time_s = NORMALIZER.new_camera(), 0.0

    def show(self, seconds, appearance=0.0, moving=0.0):
        """The last row's appearance and agitation."""
        times = self.time_s + np.arange(0.5, seconds + 0.5, 0.5)
        self.time_s = times[-1]
        motion = moving * (np.array(STATISTICS) == "moving area")
        raw = np.tile(np.r_[np.full(4, appearance), motion].astype("f4"), (len(times), 1))
        row = NORMALIZER.normalize(self.baseline, times, raw)[-1]
        return row[0], row[2]


def test_what_stays_in_view_does_not_fade_but_steady_movement_does():
    camera = Camera()
    first = camera.show(0.5, appearance=1, moving=20)
    later = camera.show(4 * BASELINE_S, appearance=1, moving=20)
    assert later[0] == first[0] > 0
    assert abs(later[1]) < first[1] / 20


def test_idle_hours_do_not_make_ordinary_movement_look_violent():
    camera = Camera()
    walking = camera.show(BASELINE_S, moving=18)[1]
    camera.show(4 * BASELINE_S)
    assert camera.show(0.5, moving=18)[1] == pytest.approx(walking, abs=0.01)
