import pytest

from kgwatch.video.synthetic import draw_video


@pytest.fixture(scope="session")
def tiny_video(tmp_path_factory):
    """The bytes of a two-second video at 30 frames a second."""
    path = tmp_path_factory.mktemp("tiny") / "a.mp4"
    return draw_video(path, [], 2, size=(32, 24), fps=30).read_bytes()


@pytest.fixture
def lay_out(tmp_path, tiny_video):
    """Fills the test's folder with videos, no two alike, and with text files."""

    def lay_out(videos=(), **texts):
        for name in videos:
            padding = (8 + len(name.encode())).to_bytes(4) + b"free" + name.encode()
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_bytes(tiny_video + padding)
        for name, text in texts.items():
            suffix = ".csv" if name == "manifest" else ".txt"
            content = text.encode() if isinstance(text, str) else text
            (tmp_path / name).with_suffix(suffix).write_bytes(content)
        return tmp_path

    return lay_out
