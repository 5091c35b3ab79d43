"""Video as devices write it, and as accidents leave it, against a clean copy."""

import gc
import socket
import traceback
import weakref
from fractions import Fraction

import av
import numpy as np
import pytest
from av.video.reformatter import ColorPrimaries, ColorRange, ColorTrc
from PIL import Image

from kgwatch.errors import KgwatchError
from kgwatch.video import decode
from kgwatch.video.decode import Stalled, VideoReader

WIDTH, HEIGHT = 96, 64
X264 = {"crf": "10", "preset": "veryfast", "x264-params": "scenecut=0:b-adapt=0:bframes=3"}
X265 = {"crf": "10", "preset": "ultrafast", "x265-params": "log-level=none:pools=none:scenecut=0"}
OPTIONS = {"libx264": X264, "libx265": X265, "libvpx-vp9": {"crf": "4", "deadline": "realtime"}}


def picture(index=0):
    """Four coloured corners, black, white, and a bar that moves."""
    pixels = np.empty((HEIGHT, WIDTH, 3), np.uint8)
    pixels[:32, :48], pixels[:32, 48:] = (200, 40, 40), (40, 180, 60)
    pixels[32:, :48], pixels[32:, 48:] = (10, 10, 10), (245, 245, 245)
    left = 2 * index % 88
    pixels[40:56, left : left + 8] = 128
    return pixels


def write(path, frames, codec="libx264", times=None, prepare=None, muxer=None, **settings):
    """Encode at 10 frames a second, with a keyframe each second."""
    frames = [picture(i) for i in range(frames)] if isinstance(frames, int) else frames
    frames = [av.VideoFrame.from_ndarray(f) if isinstance(f, np.ndarray) else f for f in frames]
    with av.open(f"file:{path}", "w", container_options=muxer or {}) as container:
        finish = prepare(container) if prepare else None
        rate = settings.pop("rate", 10)
        stream = container.add_stream(
            codec, rate, dict(settings.pop("options", OPTIONS.get(codec, {})))
        )
        stream.cctx.width, stream.cctx.height = frames[0].width, frames[0].height
        stream.cctx.gop_size, stream.cctx.thread_count = 10, 1
        if codec not in OPTIONS:
            stream.cctx.qmin, stream.cctx.qmax = 2, 3
        if rotation := settings.pop("rotation", None):
            stream.set_display_rotation(*rotation)
        if times:
            stream.cctx.time_base = Fraction(1, 1000)
        for name, value in settings.items():
            setattr(stream.cctx, name, value)
        if finish:
            finish()
        for index, frame in enumerate(frames):
            if times:
                frame.pts, frame.time_base = round(times[index] * 1000), Fraction(1, 1000)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def read(path, **options):
    with VideoReader(path, **options) as reader:
        frames = {frame.time_s: frame.rgb(WIDTH, HEIGHT) for frame in reader}
    return reader, frames


def first_frame(path):
    with VideoReader(path) as reader:
        return next(iter(reader))


def error(found, expected):
    return np.abs(found.astype(float) - expected).mean()


def assert_shows_the_picture(path, tolerance=3.5):
    frame = first_frame(path)
    small = Image.fromarray(picture()).reduce(4)
    assert frame.width / frame.height == pytest.approx(WIDTH / HEIGHT, abs=0.03)
    assert error(frame.rgb(WIDTH, HEIGHT), picture()) < tolerance
    assert error(frame.grey(*small.size)[8:], np.asarray(small.convert("L"))[8:]) < tolerance


def assert_true_to_time(frames):
    for time_s, pixels in frames.items():
        assert error(pixels[40:56], picture(round(time_s * 10))[40:56]) < 3, time_s


def packets(path):
    with av.open(str(path)) as container:
        return [(packet.pos, packet.size) for packet in container.demux(video=0) if packet.size]


def overwrite(path, start, size):
    content = bytearray(path.read_bytes())
    content[start : start + size] = np.random.default_rng(0).bytes(size)
    path.write_bytes(content)


@pytest.mark.parametrize(
    ("name", "codec", "settings"),
    [
        ("a.mp4", "libx264", {}),
        ("a.mkv", "libx264", {}),
        ("a.ts", "libx264", {}),
        ("a.flv", "libx264", {}),
        ("a.avi", "libx264", {}),
        ("a.h264", "libx264", {}),
        ("a.hevc", "libx265", {}),
        ("a.mov", "libx265", {"pix_fmt": "yuv420p10le"}),
        ("a.mp4", "libx264", {"pix_fmt": "yuv444p10le"}),
        ("a.avi", "mjpeg", {"pix_fmt": "yuvj422p"}),
        ("a.avi", "mpeg4", {"max_b_frames": 2}),
        ("a.wmv", "wmv2", {}),
        ("a.webm", "libvpx-vp9", {}),
    ],
)
def test_containers_and_codecs_give_the_same_frames_at_the_same_times(
    tmp_path, name, codec, settings
):
    path = write(tmp_path / name, 25, codec, **settings)
    reader, frames = read(path)
    assert list(frames) == pytest.approx(np.arange(25) / 10)
    assert (reader.frames, reader.duration_s, reader.gaps) == (25, pytest.approx(2.5), [])
    assert_true_to_time(frames)
    assert_shows_the_picture(path)


@pytest.mark.parametrize("count", [1, 31, 32, 33])
def test_every_frame_comes_out_however_short_the_video(tmp_path, count):
    reader, frames = read(write(tmp_path / "a.mp4", count))
    assert (len(frames), reader.frames) == (count, count)
    assert reader.duration_s == pytest.approx(count / 10)


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.ts"])
@pytest.mark.parametrize("start", [0, 5000])
def test_times_come_from_timestamps(tmp_path, name, start):
    times = [i / 10 for i in range(10)] + [1 + i / 2 for i in range(10)]
    reader, frames = read(write(tmp_path / name, 20, times=[start + t for t in times]))
    assert list(frames) == pytest.approx(times)
    assert reader.gaps == []


@pytest.mark.parametrize("rate", [None, 2])
@pytest.mark.parametrize("second_start", [0, 9000])
def test_a_recorders_clock_may_jump_either_way(tmp_path, second_start, rate):
    parts = [
        write(tmp_path / "part.ts", 20, times=[start + i / 10 for i in range(20)]).read_bytes()
        for start in (100, second_start)
    ]
    (tmp_path / "a.ts").write_bytes(b"".join(parts))
    reader, frames = read(tmp_path / "a.ts", rate=rate)
    assert {0.0, 1.0, 2.0, 3.0} <= set(frames)
    assert (reader.frames, reader.duration_s) == (40, pytest.approx(4))


def test_a_pause_in_a_recording_keeps_its_length(tmp_path):
    reader, frames = read(write(tmp_path / "a.mkv", 4, times=[0, 0.1, 60, 60.1]))
    assert (list(frames), reader.gaps) == ([0, 0.1, 60, 60.1], [])


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("quarters", range(4))
def test_a_phones_video_is_turned_upright(tmp_path, quarters, mirrored):
    stored = np.rot90(picture()[:, :: -1 if mirrored else 1], -quarters).copy()
    assert_shows_the_picture(
        write(tmp_path / "a.mov", [stored], rotation=(90 * quarters, mirrored))
    )


def test_pixels_are_made_square(tmp_path):
    stored = picture()[:, ::2].copy()
    assert_shows_the_picture(
        write(tmp_path / "a.mp4", [stored], sample_aspect_ratio=Fraction(2)), 6
    )


def test_odd_sizes(tmp_path):
    stored = np.asarray(Image.fromarray(picture()).resize((191, 127)))
    assert_shows_the_picture(write(tmp_path / "a.avi", [stored], "mjpeg", pix_fmt="yuvj420p"))


@pytest.mark.parametrize("levels", [ColorRange.MPEG, ColorRange.JPEG])
@pytest.mark.parametrize("layout", ["yuv420p", "yuv420p10le"])
@pytest.mark.parametrize(("matrix", "tag"), [("itu601", 6), ("itu709", 1), ("bt2020", 9)])
def test_colour_matrices_and_ranges(tmp_path, matrix, tag, layout, levels):
    stored = av.VideoFrame.from_ndarray(picture()).reformat(
        format=layout, dst_colorspace=matrix, dst_color_range=levels
    )
    tags = {"pix_fmt": layout, "colorspace": tag, "color_range": levels}
    assert_shows_the_picture(write(tmp_path / "a.mp4", [stored], **tags), 2.5)


def test_a_grey_camera(tmp_path):
    grey = np.asarray(Image.fromarray(picture()).convert("L"))
    stored = av.VideoFrame.from_ndarray(grey, "gray")
    path = write(tmp_path / "a.mkv", [stored], "ffv1", pix_fmt="gray")
    assert error(first_frame(path).rgb(WIDTH, HEIGHT), grey[..., None]) < 1
    assert error(first_frame(path).grey(WIDTH, HEIGHT), grey) < 1


@pytest.mark.parametrize("curve", [ColorTrc.SMPTE2084, ColorTrc.ARIB_STD_B67])
def test_hdr_is_brought_back_to_the_standard_range(tmp_path, curve):
    # BT.2408: standard video sits in HDR with its white at 203 cd/m2.
    to_2020 = [[0.6274, 0.3293, 0.0433], [0.0691, 0.9195, 0.0114], [0.0164, 0.0880, 0.8956]]
    nits = 203 * (picture() / 255) ** 2.4 @ np.transpose(to_2020)
    if curve == ColorTrc.SMPTE2084:
        power = (nits / 10000) ** 0.1593
        signal = ((0.8359 + 18.8516 * power) / (1 + 18.6875 * power)) ** 78.8438
    else:
        luminance = (nits / 1000) @ [[0.2627], [0.6780], [0.0593]]
        scene = nits / 1000 * luminance ** (-0.2 / 1.2)
        bright = 0.17883 * np.log(np.maximum(12 * scene - 0.28467, 1e-6)) + 0.55991
        signal = np.where(scene <= 1 / 12, np.sqrt(3 * scene), bright)
    stored = av.VideoFrame.from_ndarray((signal * 65535).astype(np.uint16), "rgb48le").reformat(
        format="yuv420p10le", dst_colorspace="bt2020", dst_color_range=ColorRange.MPEG
    )
    tags = {"colorspace": 9, "color_primaries": ColorPrimaries.BT2020, "color_trc": curve}
    path = write(tmp_path / "a.mp4", [stored], pix_fmt="yuv420p10le", **tags)
    assert_shows_the_picture(path, 5)


def test_interlaced_video_is_not_combed(tmp_path):
    woven = picture(0)
    woven[1::2] = picture(20)[1::2]
    path = write(tmp_path / "a.ts", [woven] * 3, flags=av.codec.context.Flags.interlaced_dct)
    assert error(first_frame(path).rgb(WIDTH, HEIGHT)[42:54], picture(0)[42:54]) < 2


@pytest.mark.parametrize("suffix", ["h264", "ts"])
def test_the_resolution_may_change_midway(tmp_path, suffix):
    larger = [picture(i).repeat(2, 0).repeat(2, 1) for i in range(10, 20)]
    first = write(tmp_path / f"1.{suffix}", 10)
    second = write(tmp_path / f"2.{suffix}", larger, times=[1.3 + i / 10 for i in range(10)])
    (tmp_path / f"a.{suffix}").write_bytes(first.read_bytes() + second.read_bytes())
    with VideoReader(tmp_path / f"a.{suffix}") as reader:
        frames = list(reader)
    assert [frame.width for frame in frames] == [WIDTH] * 10 + [2 * WIDTH] * 10
    assert_true_to_time({i / 10: frame.rgb(WIDTH, HEIGHT) for i, frame in enumerate(frames)})


def with_sound(container):
    stream = container.add_stream("aac", 8000, layout="mono")

    def write_five_seconds():
        sound = av.AudioFrame.from_ndarray(np.zeros((1, 40000), np.float32), "fltp", "mono")
        sound.sample_rate, sound.pts = 8000, 0
        container.mux(stream.encode(sound) + stream.encode())

    return write_five_seconds


def with_cover(container):
    stream = container.add_stream("mjpeg", width=256, height=256, pix_fmt="yuvj420p")
    stream.disposition = av.stream.Disposition.attached_pic
    return lambda: container.mux(stream.encode(av.VideoFrame(256, 256, "yuvj420p")))


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv"])
@pytest.mark.parametrize("other", [with_sound, with_cover])
def test_other_streams_may_come_first_and_last_longer(tmp_path, name, other):
    reader, frames = read(write(tmp_path / name, 20, prepare=other))
    assert (len(frames), reader.gaps) == (20, [])
    assert_true_to_time(frames)


@pytest.mark.parametrize("rate", [None, 4])
@pytest.mark.parametrize(
    ("name", "codec", "spared"),
    [
        ("a.mp4", "libx264", 0),
        ("a.mp4", "libx264", 8),
        ("a.mp4", "libx265", 0),
        ("a.mkv", "libx264", 4),
        ("a.mp4", "libx265", 8),
        ("a.h264", "libx264", 8),
        ("a.avi", "libx264", 8),
        ("a.ts", "libx264", 0),
        ("a.avi", "mpeg4", 8),
    ],
)
def test_decoding_resumes_at_the_keyframe_after_damage(tmp_path, name, codec, spared, rate):
    path = write(tmp_path / name, 40, codec)
    start, size = packets(path)[11]
    overwrite(path, start + spared, size - spared)
    reader, frames = read(path, rate=rate)
    [(lost_from, lost_to)] = reader.gaps
    assert 0.85 < lost_from < 1.6
    assert lost_to == pytest.approx(2)
    assert (reader.frames, reader.duration_s) == (40, pytest.approx(4))
    assert_true_to_time({t: pixels for t, pixels in frames.items() if not 1 < t < lost_from})


def test_damage_to_the_first_keyframe_does_not_shift_time(tmp_path):
    path = write(tmp_path / "a.mp4", 30)
    overwrite(path, *packets(path)[0])
    reader, frames = read(path)
    assert (reader.gaps, reader.frames) == ([(0, 1)], 30)
    assert_true_to_time(frames)


@pytest.mark.parametrize(
    ("codec", "header"), [("libx264", b"\x06"), ("libx265", b"\x4e\x01")], ids=["h264", "hevc"]
)
def test_a_cameras_malformed_private_data_is_no_damage(tmp_path, codec, header):
    path = write(tmp_path / f"a.{'h264' if codec == 'libx264' else 'hevc'}", 30, codec)
    content = path.read_bytes()
    for start, _ in reversed(packets(path)):
        content = content[:start] + b"\0\0\0\1" + header + b"\x05\xf0vendor\x80" + content[start:]
    path.write_bytes(content)
    reader, frames = read(path)
    assert (len(frames), reader.gaps) == (30, [])


def test_a_damaged_jpeg_costs_one_frame(tmp_path):
    path = write(tmp_path / "a.avi", 10, "mjpeg", pix_fmt="yuvj420p")
    overwrite(path, *packets(path)[4])
    assert read(path)[0].gaps == [(0.4, 0.5)]


@pytest.mark.parametrize(
    "encoding", ["", ":open-gop=1", ":intra-refresh=1:bframes=0", ":intra-refresh=1"]
)
def test_a_recording_that_starts_between_keyframes_keeps_its_timeline(tmp_path, encoding):
    path = write(tmp_path / "a.ts", 40, options=X264 | {"x264-params": "scenecut=0" + encoding})
    assert read(path)[0].gaps == []
    path.write_bytes(path.read_bytes()[packets(path)[5][0] :])
    reader, frames = read(path)
    assert len(frames) >= 10
    assert [start for start, _ in reader.gaps] in ([], [0])
    assert_true_to_time({t + 4 - reader.duration_s: pixels for t, pixels in frames.items()})


@pytest.mark.parametrize("rate", [None, 2])
def test_frames_that_a_phones_trim_hides_are_not_shown(tmp_path, rate):
    path = write(tmp_path / "a.mp4", 30, times=[(i - 5) / 10 for i in range(30)])
    reader, frames = read(path, rate=rate)
    assert (reader.frames, reader.gaps) == (25, [])
    assert_true_to_time({time_s + 0.5: pixels for time_s, pixels in frames.items()})


@pytest.mark.parametrize(
    ("name", "muxer"), [("a.mkv", {"cluster_time_limit": "950"}), ("a.flv", {})]
)
def test_a_block_that_the_demuxer_steps_over_is_a_gap(tmp_path, name, muxer):
    path = write(tmp_path / name, 40, muxer=muxer)
    overwrite(path, packets(path)[12][0] - 8, 120)
    reader, _ = read(path)
    [(lost_from, lost_to)] = reader.gaps
    assert 1 < lost_from < 1.6 < lost_to <= 3
    assert reader.duration_s == pytest.approx(4)


@pytest.mark.parametrize("into_packet", [0, 12])
@pytest.mark.parametrize(
    ("name", "muxer"),
    [("a.mp4", {"movflags": "faststart"}), ("a.mkv", {}), ("a.avi", {}), ("a.flv", {})],
)
def test_a_cut_off_file_is_not_passed_as_whole(tmp_path, name, muxer, into_packet):
    path = write(tmp_path / name, 40, muxer=muxer)
    path.write_bytes(path.read_bytes()[: packets(path)[20][0] + into_packet])
    reader, _ = read(path)
    assert reader.gaps == [pytest.approx((2, 4), abs=0.21)]
    assert reader.frames == pytest.approx(40, abs=2)


@pytest.mark.parametrize("name", ["a.ts", "a.h264"])
def test_a_stream_cut_inside_a_frame_ends_in_a_gap(tmp_path, name):
    path = write(tmp_path / name, 40)
    start, size = packets(path)[20]
    path.write_bytes(path.read_bytes()[: start + size // 2])
    assert read(path)[0].gaps == [pytest.approx((2, 2.1))]


@pytest.mark.parametrize("codec", ["libx264", "libx265"])
def test_skipping_spares_work_and_changes_nothing_that_was_asked_for(tmp_path, codec):
    path = write(tmp_path / "a.mp4", 62, codec, rate=30)
    (whole, every), (skipping, fewer) = read(path), read(path, rate=8)
    wanted = {int(time_s * 8): time_s for time_s in reversed(every)}.values()
    assert len(fewer) < 0.8 * len(every)
    assert all(np.array_equal(fewer[time_s], every[time_s]) for time_s in wanted)
    assert (skipping.frames, skipping.duration_s) == (whole.frames, whole.duration_s)


def test_frames_are_freed_as_they_pass_without_the_garbage_collector(tmp_path):
    path = write(tmp_path / "a.mp4", 40)
    gc.collect()
    gc.disable()
    try:
        with VideoReader(path) as reader:
            passed = [weakref.ref(frame) for frame in reader if frame.grey(8, 8).size]
            held = sum(type(item) is av.VideoFrame for item in gc.get_objects())
    finally:
        gc.enable()
    assert not any(reference() for reference in passed)
    assert held <= 2


@pytest.mark.parametrize("content", [b"", b"path,label\n" * 500, None])
@pytest.mark.parametrize("name", ["a.mp4", "a.txt", "a.h264"])
def test_what_is_not_video_is_refused_by_name(tmp_path, name, content):
    if content is not None:
        (tmp_path / name).write_bytes(content)
    with pytest.raises(KgwatchError, match=name):
        read(tmp_path / name)


def test_an_mp4_that_was_never_finished_is_refused(tmp_path):
    path = write(tmp_path / "a.mp4", 20)
    path.write_bytes(path.read_bytes()[: packets(path)[10][0]])
    with pytest.raises(KgwatchError, match="unfinished"):
        read(path)


def test_frames_over_the_limit_are_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(decode, "MAX_WIDTH", 32)
    monkeypatch.setattr(decode, "MAX_HEIGHT", 32)
    with pytest.raises(KgwatchError, match="96x64, over the limit of 32x32"):
        VideoReader(write(tmp_path / "a.mp4", 1))


@pytest.mark.parametrize("name", ["concat:a|b.mp4", "cam:1 12:00:00.mp4", "%03d é.mp4", "-.mp4"])
def test_a_file_name_is_only_a_file_name(tmp_path, monkeypatch, name):
    write(tmp_path / name, 3)
    monkeypatch.chdir(tmp_path)
    assert read(name)[0].frames == 3


@pytest.fixture
def listener():
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)
        yield server


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.m3u8", "#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n{url}\n#EXT-X-ENDLIST\n"),
        ("a.mp4", "ffconcat version 1.0\nfile {url}\n"),
        ("a.mp4", "ffconcat version 1.0\nfile other.ts\n"),
    ],
)
def test_a_playlist_opens_nothing(tmp_path, listener, name, text):
    write(tmp_path / "other.ts", 3)
    url = f"http://127.0.0.1:{listener.getsockname()[1]}/a.ts"
    (tmp_path / name).write_text(text.format(url=url))
    with pytest.raises(KgwatchError, match="not a video"):
        read(tmp_path / name, timeout=1)
    with pytest.raises(BlockingIOError):
        listener.accept()


def test_a_silent_camera_stalls_and_a_dead_one_fails_without_showing_its_password(listener, capfd):
    url = f"rtsp://admin:hunter2@127.0.0.1:{listener.getsockname()[1]}/live"
    with pytest.raises(Stalled) as stalled:
        VideoReader(url, timeout=0.2)
    listener.close()
    with pytest.raises(KgwatchError, match="refused") as refused:
        VideoReader(url, timeout=1)
    for failure in (stalled.value, refused.value):
        assert "hunter2" not in "".join([*traceback.format_exception(failure), *capfd.readouterr()])


def test_a_device_is_read_like_a_file():
    reader, frames = read("testsrc=size=96x64:rate=10:duration=1", format="lavfi")
    assert list(frames) == pytest.approx(np.arange(10) / 10)
    assert reader.gaps == []
