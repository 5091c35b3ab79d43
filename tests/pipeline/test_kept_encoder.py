from pathlib import Path

from kgwatch.data.catalogue import read_catalogue
from kgwatch.pipeline.footage import keep_encoder
from kgwatch.pipeline.params import read_params
from kgwatch.pipeline.paths import ENCODER
from tests.tiny_imagebind import write_tiny_imagebind


def test_it_is_calibrated_again_only_for_the_first_real_video(synthetic, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("params.yaml").write_text(
        f"encoder: imagebind\ncheckpoint: {write_tiny_imagebind(tmp_path)}"
    )
    videos = read_catalogue(synthetic).videos

    def builds(data, videos):
        keep_encoder(read_params({"data": data})[0], videos)
        is_new = not (ENCODER / "seen").exists()
        (ENCODER / "seen").touch()
        return is_new

    assert builds(None, videos[:2])
    assert not builds(None, videos)
    assert builds("real", videos[:2])
    assert not builds("more", videos)
    assert not builds(None, videos)
