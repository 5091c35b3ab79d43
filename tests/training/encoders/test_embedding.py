import os
import shutil
import subprocess
import sys
from itertools import islice

import numpy as np
import pytest

from kgwatch.errors import KgwatchError
from kgwatch.inference.compiled_cache import KEPT
from kgwatch.inference.encoder import Encoder
from kgwatch.pipeline.embedding_cache import embed_video, encode_video
from kgwatch.training.encoders import text
from kgwatch.training.encoders.cuda import TorchEncoder
from kgwatch.video.sampler import Sampler
from kgwatch.video.synthetic.scenes import draw_scene
from rig.watch import MAIN
from scripts.ship_phrases import bundled_phrases


@pytest.fixture(scope="module")
def encoder(encoder_folder):
    return Encoder(encoder_folder)


def test_int8_agrees_with_the_float_tower(encoder, encoder_folder, synthetic):
    clip = synthetic / "Fighting" / "000.mp4"
    rows = [
        encode_video(clip, e).features for e in (encoder, TorchEncoder(encoder_folder, None, "cpu"))
    ]
    (crop, scene, motion), (float_crop, float_scene, float_motion) = map(encoder.spec.split, rows)
    assert (crop * float_crop).sum(1).min() > 0.99
    assert (scene * float_scene).sum(1).min() > 0.99
    np.testing.assert_array_equal(motion, float_motion)


def test_a_cpu_without_vnni_gives_the_same_scores(bundle_folder, real_data):
    command = [sys.executable, "-c", MAIN, "score", "--bundle", bundle_folder]
    command.append(real_data / "ucf-whole" / "RoadAccidents017_x264.mp4")
    outputs = [
        subprocess.check_output(command, env=os.environ | {"ONEDNN_MAX_CPU_ISA": isa}, text=True)
        for isa in ("ALL", "AVX2")
    ]
    scores = [
        np.loadtxt(own.splitlines()[1:], delimiter=",", usecols=(2, 4, 5, 6)) for own in outputs
    ]
    assert np.ptp(scores[0][:, 0]) > 0.05
    np.testing.assert_allclose(*scores, atol=1e-4)


def test_a_compiled_encoder_is_cached_and_a_damaged_entry_is_never_run(
    encoder_folder, tmp_path, monkeypatch
):
    def embedding():
        return Encoder(encoder_folder).embed_image(np.array(draw_scene(0, (224, 224))))

    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    folder = tmp_path / "kgwatch" / "compiled"
    folder.mkdir(parents=True)
    for old in range(KEPT + 1):
        (folder / f"old.{old}").touch()
    wanted = embedding()
    assert len(list(folder.iterdir())) == KEPT
    (entry,) = folder.glob("[!o]*")
    written = entry.stat().st_mtime_ns
    np.testing.assert_array_equal(embedding(), wanted)
    assert entry.stat().st_mtime_ns == written
    with entry.open("r+b") as file:
        file.seek(entry.stat().st_size // 2)
        file.write(bytes(1_000_000))
    np.testing.assert_array_equal(embedding(), wanted)
    os.truncate(next(folder.glob("[!o]*")), 0)  # as a power cut can leave it
    np.testing.assert_array_equal(embedding(), wanted)
    monkeypatch.setenv("XDG_CACHE_HOME", os.devnull)
    np.testing.assert_array_equal(embedding(), wanted)


def samples_of(path, encoder, most=None):
    with encoder.open(path) as reader:
        return list(islice(Sampler(encoder.sampling).samples(reader), most))


def test_samples_embed_alike_one_by_one_and_together(encoder, synthetic):
    clip = synthetic / "Arson" / "000.mp4"
    alone = [encoder.embed([sample])[0] for sample in samples_of(clip, encoder)]
    np.testing.assert_array_equal(encoder.embed(samples_of(clip, encoder)), alone)


def test_the_latest_crop_is_encoded_only_while_the_regular_one_looks_harmful(encoder, real_data):
    def share_encoded(video, first, last):
        samples = samples_of(real_data / video, encoder, last)[first:]
        encoder.embed(samples)
        extra = [one.latest_crop for one in samples if one.latest_crop is not one.crop]
        return np.mean([crop.embedding is not None for crop in extra])

    assert share_encoded("ucf-whole/Fighting033_x264.mp4", 44, 56) == 1
    assert share_encoded("quiet/mall-2fps.mp4", 44, 56) == 0


def test_the_cache_goes_by_content_and_mends_itself(encoder, synthetic, tmp_path):
    clip, cache = shutil.copy(synthetic / "Arson" / "000.mp4", tmp_path), tmp_path / "cache"
    first = embed_video(tmp_path / clip, encoder, cache)
    (entry,) = cache.rglob("*.npz")
    written = entry.stat().st_mtime_ns
    renamed = (tmp_path / clip).rename(tmp_path / "renamed.mp4")
    np.testing.assert_array_equal(embed_video(renamed, encoder, cache).features, first.features)
    assert entry.stat().st_mtime_ns == written
    whole = entry.read_bytes()
    method = whole.index(b"PK\1\2") + 10
    for damaged in (whole[:100], whole[:method] + b"\x63" + whole[method + 1 :]):
        entry.write_bytes(damaged)
        np.testing.assert_array_equal(embed_video(renamed, encoder, cache).features, first.features)
    shutil.copy(synthetic / "Normal" / "000.mp4", renamed)
    assert not np.array_equal(embed_video(renamed, encoder, cache).features, first.features)


def test_a_device_that_is_not_there_is_refused(encoder_folder, monkeypatch):
    monkeypatch.setenv("KGWATCH_DEVICE", "gpu.7")
    with pytest.raises(KgwatchError, match=r"no device 'GPU\.7' here, only CPU"):
        Encoder(encoder_folder).load()


def test_other_preprocessing_is_another_space(encoder):
    sampling = encoder.sampling.model_copy(update={"crop_side": 128})
    other = encoder.spec.model_copy(update={"sampling": sampling})
    with pytest.raises(KgwatchError, match=f"{other.id}.*{encoder.spec.id}"):
        encoder.spec.require_same(other)


@pytest.mark.parametrize("name", text.SHIPPED)
def test_shipped_vectors_are_what_the_tower_gives_whatever_shares_the_batch(name, tmp_path):
    shipped = text.read_vectors(text.SHIPPED[name])
    needed = bundled_phrases()
    assert set(needed) == shipped.keys(), "run: python -m scripts.ship_phrases"
    tower = text.TextEncoder(name, None, tmp_path)
    sample = needed[::300]
    computed = tower.compute([*sample, "a very long phrase " * 10])[:-1]
    np.testing.assert_allclose(computed, [shipped[phrase] for phrase in sample], atol=1e-3)


def test_an_unknown_encoder_is_a_clear_error(tmp_path):
    with pytest.raises(KgwatchError, match="cannot be loaded"):
        text.TextEncoder(str(tmp_path), None, tmp_path)(["fire"])
