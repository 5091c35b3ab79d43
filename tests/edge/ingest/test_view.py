from dataclasses import replace

import pytest

from kgwatch.edge.ingest.sources import parse_sources
from kgwatch.edge.ingest.view import View
from kgwatch.video.decode import VideoReader
from kgwatch.video.mask import rectangle
from kgwatch.video.sampler import Sampler, Sampling
from kgwatch.video.synthetic import Event, draw_video


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    return draw_video(tmp_path_factory.mktemp("view") / "yard.mp4", [Event("Fighting", 8)], 10)


def clip_frames(video, **changes):
    view = View(replace(parse_sources([str(video)])[0], **changes), Sampling())
    sampler = Sampler(view.sampling, view.ignored)
    with VideoReader(video, rate=view.sampling.rate) as reader:
        return [frame for _ in sampler.samples(reader) for frame in view.pictures(sampler)[1]]


def pictures(frames, from_s, to_s):
    return len({jpeg for time_s, jpeg in frames if from_s <= time_s < to_s})


def test_a_still_spell_has_a_picture_every_two_seconds_and_movement_every_frame(video):
    frames = clip_frames(video)
    times = [frame.time_s for frame in frames]
    assert times == sorted(set(times))
    assert 3 <= pictures(frames, 2, 8) <= 4
    assert pictures(frames, 8.3, 9.3) == 8


def test_what_the_model_does_not_see_is_pictured_at_every_sample(video):
    frames = clip_frames(video, zones=(rectangle(0, 0, 0.05, 0.05),))
    assert pictures(frames, 8, 10) == 4
