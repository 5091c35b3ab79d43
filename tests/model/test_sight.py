import numpy as np

from kgwatch.encoders.space import Space
from kgwatch.model.sight import FROZEN_S, HABIT_S, Optics
from kgwatch.video.motion import STATISTICS
from kgwatch.video.sampler import Sampling

SPACE = Space(name="test", width=2, sampling=Sampling())
SIZE = 2 + len(STATISTICS)
OPTICS = Optics(SPACE, "grounded", np.zeros(SIZE, "f4"), np.ones(SIZE, "f4"))


class Camera:
    def __init__(self):
        self.normal, self.time_s = OPTICS.new_camera(), 0.0

    def show(self, seconds, looks=0.0, motion=0.0, event_open=False):
        """The last sight's appearance and motion."""
        times = self.time_s + np.arange(0.5, seconds + 0.5, 0.5)
        self.time_s = times[-1]
        row = np.r_[np.full(4, looks), np.full(len(STATISTICS), motion)].astype("f4")
        sight = OPTICS.look(self.normal, times, np.tile(row, (len(times), 1)), event_open)[-1]
        return sight[0], sight[2]


def test_a_lasting_change_becomes_normal_and_a_brief_one_does_not():
    camera = Camera()
    camera.show(HABIT_S)
    assert camera.show(5, looks=1)[0] > 0.95
    assert abs(camera.show(4 * HABIT_S, looks=1)[0]) < 0.05


def test_an_open_event_freezes_the_normal_until_the_timeout():
    camera = Camera()
    assert camera.show(FROZEN_S - 1, looks=1, event_open=True)[0] == 1
    assert camera.show(HABIT_S, looks=1, event_open=True)[0] < 0.2


def test_idle_hours_do_not_make_ordinary_movement_look_violent():
    camera = Camera()
    walking = camera.show(HABIT_S, motion=2)[1]
    camera.show(4 * HABIT_S)
    assert abs(camera.show(0.5, motion=2)[1] - walking) < 0.01
