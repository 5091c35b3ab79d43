import av
import numpy as np
import pytest

from kgwatch.video.container import Container
from kgwatch.video.decode import VideoReader
from kgwatch.video.sampler import Sampler, Sampling
from kgwatch.video.synthetic import Event, draw_video
from rig.filters import with_noise_reduction


def read(path, **options):
    """The samples, how many of their pictures differ, and the reader's account."""
    sampler, samples, pictures = Sampler(Sampling()), [], set()
    with VideoReader(path, **options) as reader:
        for sample in sampler.samples(reader):
            samples.append(sample)
            pictures.add(sampler.frames[-1].grey(320, 240).tobytes())
    return samples, len(pictures), (reader.frames, reader.duration_s, reader.gaps)


def recode(path, name, codec, options):
    with av.open(path) as source, av.open(path.with_name(name), "w") as target:
        stream = target.add_stream(codec, 15, options)
        stream.cctx.width, stream.cctx.height, stream.cctx.thread_count = 320, 240, 1
        for frame in source.decode(video=0):
            target.mux(stream.encode(av.VideoFrame.from_image(frame.to_image())))
        target.mux(stream.encode())
    return path.with_name(name)


@pytest.fixture(scope="module")
def yard(tmp_path_factory):
    path = tmp_path_factory.mktemp("still") / "yard.mp4"
    return draw_video(path, [Event("Walking", 11, 13)], 20)


@pytest.mark.parametrize(
    ("name", "codec", "options", "skips"),
    [
        ("camera.mp4", "libx264", {"g": "30", "bf": "0", "preset": "superfast"}, True),
        ("reordered.ts", "libx264", {"g": "30", "preset": "superfast"}, True),
        ("camera.mkv", "libx265", {"g": "30", "tune": "zerolatency"}, True),
        ("open-groups.mp4", "libx265", {"g": "30", "preset": "ultrafast"}, False),
        ("long-groups.mp4", "libx264", {"g": "60", "preset": "superfast"}, False),
        ("refreshed.mp4", "libx264", {"g": "30", "bf": "0", "intra-refresh": "1"}, None),
    ],
)
def test_skipping_changes_neither_times_nor_motion(yard, name, codec, options, skips):
    path = recode(yard, name, codec, options | {"crf": "17"})
    whole, pictures, account = read(path, rate=8)
    skipped, fewer_pictures, same_account = read(path, **Sampling().reading)
    assert same_account == account
    assert [one.time_s for one in skipped] == [one.time_s for one in whole]
    assert any(one.motion.any() for one in whole)
    np.testing.assert_allclose([s.motion for s in skipped], [s.motion for s in whole], atol=0.05)
    assert skips is None or (fewer_pictures < 0.7 * pictures) == skips


def test_what_comes_and_goes_between_two_keyframes_shows_in_the_packets(tmp_path):
    drawn = draw_video(tmp_path / "drawn.mp4", [Event("Fighting", 6.5, 7.5)], 12)
    path = recode(drawn, "camera.mp4", "libx264", {"g": "30", "bf": "0", "crf": "28"})
    samples, _, _ = read(path, **Sampling().reading)
    assert [one.time_s // 1 for one in samples if one.motion.any()][:2] == [6, 7]


def test_a_keyframes_flicker_is_no_reason_to_decode(tmp_path):
    drawn = draw_video(tmp_path / "drawn.mp4", [], 10)
    path = with_noise_reduction(drawn, tmp_path / "camera.mp4", "320:240")
    sampler = Sampler(Sampling())
    with VideoReader(path) as reader:
        seen = [(one.motion.any(), sampler.is_still) for one in sampler.samples(reader)]
    assert (True, True) in seen
    assert all(is_still for _, is_still in seen)


def watched(path, lets_wait):
    """As a live camera: each sample, its picture, and the reader's account."""
    camera, sampler, samples, pictures = Container(path), Sampler(Sampling()), [], []
    camera.live = True
    with VideoReader(camera, **Sampling().reading) as reader:
        for sample in sampler.samples(reader):
            reader.is_still = lets_wait and sampler.is_still
            samples.append(sample)
            pictures.append(sampler.frames[-1].grey(320, 240).tobytes())
    return samples, pictures, (reader.frames, reader.duration_s, reader.gaps)


@pytest.mark.parametrize("start_s", [10.1, 11.1, 11.6])
@pytest.mark.parametrize(
    ("codec", "options", "waits"),
    [
        ("libx264", {"bf": "0", "crf": "17"}, True),
        ("libx264", {"bf": "0", "qp": "16", "tune": "grain"}, True),
        ("libx265", {"tune": "zerolatency", "preset": "ultrafast", "crf": "17"}, True),
        ("libx264", {"crf": "17"}, False),
        ("libx264", {"bf": "0", "crf": "17", "intra-refresh": "1"}, False),
    ],
)
def test_a_still_cameras_packets_wait_and_movement_is_noticed_within_a_second(
    tmp_path, start_s, codec, options, waits
):
    drawn = draw_video(tmp_path / "drawn.mp4", [Event("Walking", start_s, 14)], 15)
    path = recode(drawn, "camera.mkv", codec, {"g": "30", "preset": "superfast"} | options)
    (samples, pictures, account), (lazy, lazy_pictures, lazy_account) = (
        watched(path, lets_wait) for lets_wait in (False, True)
    )
    assert lazy_account == account
    assert [one.time_s for one in lazy] == [one.time_s for one in samples]
    noticed_s, lazily_s = (next(s.time_s for s in own if s.motion.any()) for own in (samples, lazy))
    assert noticed_s <= lazily_s <= noticed_s + 1
    assert (lazy_pictures[:20] != pictures[:20]) == waits
    woken = [one.time_s for one in lazy].index(lazily_s)
    assert lazy_pictures[woken:28] == pictures[woken:28]
