from pathlib import Path

from kgwatch.pipeline.footage import keep_encoder
from kgwatch.pipeline.params import read_params
from kgwatch.pipeline.paths import ENCODER
from tests.tiny_imagebind import write_tiny_imagebind


def test_it_is_built_again_only_when_it_is_damaged(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("params.yaml").write_text(
        f"encoder: imagebind\ncheckpoint: {write_tiny_imagebind(tmp_path)}"
    )

    def kept():
        keep_encoder(read_params({})[0])
        return {path.name: path.read_bytes() for path in ENCODER.iterdir()}

    whole = kept()
    written = (ENCODER / "image.bin").stat().st_mtime_ns
    assert kept() == whole
    assert (ENCODER / "image.bin").stat().st_mtime_ns == written
    for name, content in (
        ("image.bin", whole["image.bin"][:-4] + b"1234"),
        ("image.xml", whole["image.xml"][:100]),
        ("recipe.json", b"{"),
    ):
        (ENCODER / name).write_bytes(content)
        assert kept() == whole
