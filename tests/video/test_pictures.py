"""Videos that do not state their rate or their shape."""

import av
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from kgwatch.errors import KgwatchError
from kgwatch.video.corrections import MAX_FPS, parse_fps
from kgwatch.video.decode import VideoReader
from kgwatch.video.jpeg_stream import JpegStream
from kgwatch.video.pictures import numbered_pictures


def write_pictures(folder, name="{}.png", count=12):
    for number in range(count):
        Image.new("L", (32, 24), 20 * number).save(folder / name.format(number))
    return folder


def read(source, **options):
    with VideoReader(source, **options) as reader:
        return reader, [(f.time_s, round(f.grey(4, 4).mean() / 20)) for f in reader]


@pytest.mark.parametrize("name", ["{}.jpg", "{:03}.tif", "cam2_{}_left.PNG", "{}.bmp"])
def test_pictures_come_in_the_order_of_their_numbers(tmp_path, name):
    _, frames = read(write_pictures(tmp_path, name), fps=4)
    assert frames == [(number / 4, number) for number in range(12)]


@pytest.mark.parametrize("content", [b"", b"rubbish"])
def test_a_damaged_picture_is_a_gap(tmp_path, content):
    (write_pictures(tmp_path) / "5.png").write_bytes(content)
    reader, frames = read(tmp_path, fps=1)
    assert (reader.gaps, frames[-1]) == ([(5, 6)], (11, 11))


def test_thumbnails_beside_videos_are_no_video(tmp_path):
    (write_pictures(tmp_path) / "1.mp4").touch()
    assert numbered_pictures(tmp_path) == []


def test_a_raw_stream_s_rate_is_guessed_aloud_or_stated(tmp_path, caplog):
    pictures = numbered_pictures(write_pictures(tmp_path, "{}.jpg"))
    (raw := tmp_path / "cam.mjpeg").write_bytes(b"".join(p.read_bytes() for p in pictures))
    assert read(raw)[0].duration_s == 12 / 25
    (tmp_path / "fps.txt").write_text("\ufeff6\r\n")
    assert (read(raw)[0].duration_s, read(raw, fps=3)[0].duration_s) == (2, 4)
    assert caplog.text.count("states no frame rate") == 1
    (tmp_path / "fps.txt").write_text("12,5")
    with pytest.raises(KgwatchError, match=r"fps\.txt.*such as 12\.5"):
        read(raw)


@given(st.text("0123456789.:/ -einf", max_size=8))
def test_a_rate_is_usable_or_refused(text):
    try:
        assert 0 < parse_fps(text) <= MAX_FPS
    except ValueError as error:
        assert "frames a second" in str(error)


@pytest.mark.parametrize(
    ("size", "aspect", "shown"), [((960, 1080), None, (1920, 1080)), ((64, 90), 16 / 9, (160, 90))]
)
def test_a_squeezed_picture_is_widened(tmp_path, size, aspect, shown):
    with av.open(tmp_path / "a.mp4", "w") as file:
        stream = file.add_stream("libx264", 10, {"preset": "ultrafast"})
        stream.cctx.width, stream.cctx.height = size
        file.mux(stream.encode(av.VideoFrame(*size, "yuv420p")) + stream.encode())
    assert read(tmp_path / "a.mp4", aspect=aspect)[0].size == shown


@pytest.mark.parametrize("size", [1, 7, 100, 10_000])
def test_jpegs_are_found_however_the_network_cuts_them(tmp_path, size):
    pictures = numbered_pictures(write_pictures(tmp_path, "{}.jpg"))
    body = b"".join(b"\r\n--any\n\n" + picture.read_bytes() for picture in pictures)
    chunks = (body[start : start + size] for start in range(0, len(body) + size, size))
    _, frames = read(JpegStream(chunks, rate=1e9))
    assert [level for _, level in frames] == list(range(12))
