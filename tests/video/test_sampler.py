import numpy as np
import pytest

from kgwatch.video.crop import Focus
from kgwatch.video.decode import VideoReader
from kgwatch.video.flow import cell_means
from kgwatch.video.mask import NO_MASK, Mask, rectangle
from kgwatch.video.sampler import Sampler, Sampling
from kgwatch.video.synthetic import Event, draw_video
from rig.sampling import without_skipping


def sampled(path, settings=Sampling(), mask=NO_MASK):  # noqa: B008
    with VideoReader(path, rate=settings.rate) as reader:
        return list(Sampler(settings, mask).samples(reader))


def distance(image, other):
    """In grey levels, with sensor noise averaged away."""
    return np.abs(cell_means((image.pixels().astype(int) - other.pixels()).T, 8)).mean()


@pytest.mark.parametrize(("frames", "count"), [(1, 1), (3, 1), (31, 4), (32, 4), (33, 4), (35, 5)])
def test_every_video_has_a_sample_and_the_tail_has_one_rule(tmp_path, frames, count):
    found = sampled(draw_video(tmp_path / "v.mp4", [Event("Walking")], frames / 15))
    assert len(found) == count


def test_samples_follow_time_and_not_the_frame_rate(tmp_path):
    for fps in (8, 25, 30):
        times = [g.time_s for g in sampled(draw_video(tmp_path / "v.mp4", [], 3, fps=fps))]
        np.testing.assert_allclose(times, np.arange(0.25, 3, 0.5), atol=1 / fps)


def test_an_idle_camera_is_encoded_once_and_an_event_at_the_next_sample(tmp_path):
    found = sampled(draw_video(tmp_path / "v.mp4", [Event("Fighting", 6)], 8))
    idle, busy = [g for g in found if g.time_s < 6], [g for g in found if g.time_s > 6]
    assert len({image for sample in idle for image in (sample.crop, sample.full_frame)}) == 2
    assert busy[0].crop is not idle[-1].crop
    assert busy[0].full_frame is not idle[-1].full_frame
    assert busy[0].motion.any()


def test_steady_activity_is_encoded_less_often_than_its_outbreak(tmp_path):
    walkers = [Event("Walking", start, start + 4) for start in range(0, 32, 4)]
    found = sampled(draw_video(tmp_path / "v.mp4", [*walkers, Event("Fighting", 32)], 36))
    steady, outbreak = ({g.crop for g in part} for part in (found[32:64], found[64:]))
    assert len(outbreak) / 4 >= 1 > 0.8 > len(steady) / 16


def test_skipping_does_not_hide_slow_smoke(tmp_path):
    path = draw_video(tmp_path / "v.mp4", [Event("Smoke", 2)], 40, fps=8)
    skipped, full = sampled(path), sampled(path, without_skipping(Sampling()))
    grown = distance(full[0].full_frame, full[-1].full_frame)
    lag = max(distance(a.full_frame, b.full_frame) for a, b in zip(skipped, full, strict=True))
    assert lag < grown / 2
    assert skipped[-1].time_s - skipped[-1].crop.tick / 8 < 10


def test_a_person_lying_still_stays_in_view(tmp_path):
    found = sampled(draw_video(tmp_path / "v.mp4", [Event("Fall", 2)], 68, fps=8, size=(160, 120)))
    lying, last = found[30], found[-1]
    assert last.crop is not lying.crop, "the images were taken again after a minute"
    assert distance(last.crop, lying.crop) < distance(lying.crop, found[0].crop) / 3


def test_the_crop_does_not_close_in_on_a_twitch_inside_it_but_follows_one_elsewhere():
    def activity(rows, columns):
        grid = np.zeros((32, 40))
        grid[rows, columns] = 10
        return grid

    focus = Focus(holds=True)
    focus.follow(activity(slice(14, 30), slice(4, 20)), 320, 240)
    body = focus.square(320, 240)
    focus.follow(activity(slice(26, 28), slice(5, 7)), 320, 240)
    assert focus.square(320, 240) == body
    focus.follow(activity(slice(2, 4), slice(34, 36)), 320, 240)
    assert focus.square(320, 240)[0] > body[2]


def test_a_mask_hides_activity_from_the_model(tmp_path):
    found = sampled(
        draw_video(tmp_path / "v.mp4", [Event("Fighting")], 2), mask=Mask([rectangle(0, 0, 1, 1)])
    )
    assert not any(sample.motion.any() for sample in found)
    assert found[-1].full_frame.pixels().std() == 0


def test_a_still_picture_is_measured_once_a_sample_and_no_frame_of_an_outbreak_is_missed(tmp_path):
    sampler, measured = Sampler(Sampling()), {}
    with VideoReader(draw_video(tmp_path / "v.mp4", [Event("Fighting", 3)], 5, fps=8)) as reader:
        for sample in sampler.samples(reader):
            measured[sample.time_s] = [frame.time_s for frame in sampler.frames]
    assert measured[2.75] == [2.75]
    assert measured[3.25] == [2.875, 3, 3.125, 3.25]
