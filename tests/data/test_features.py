import numpy as np
import pytest

from kgwatch.data.catalogue import read_catalogue
from kgwatch.data.features import read_features
from kgwatch.errors import KgwatchError


def save(path, **changes):
    arrays = {"features": np.arange(12).reshape(3, 4), "times": [0, 0.5, 1], "encoder": "mine v1"}
    path.parent.mkdir(exist_ok=True)
    np.savez(path, **{key: value for key, value in (arrays | changes).items() if value is not None})


def test_a_users_own_features(tmp_path):
    save(tmp_path / "Gun/a.npz", duration_s=4, frames=100)
    save(tmp_path / "Normal/b.npz")
    catalogue = read_catalogue(tmp_path)
    (stated, inferred), spec = read_features(catalogue)
    assert (catalogue.precomputed, spec) == (True, "mine v1")
    assert (stated.sequence.duration_s, stated.sequence.frames) == (4, 100)
    assert (inferred.sequence.duration_s, inferred.sequence.frames) == (1.5, 45)
    assert inferred.sequence.features.dtype == np.float32


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"encoder": "theirs"}, r"different encoders: theirs.*a\.npz.*mine v1.*b\.npz"),
        ({"features": np.zeros((3, 5))}, "5 wide.*4 wide"),
        ({"encoder": None}, "has no 'encoder'"),
        ({"times": [0, 1]}, r"not \(3, 4\) and \(2,\)"),
        ({"times": [0, 1, 1]}, "rise"),
        ({"duration_s": 0.5}, "duration_s"),
        ({"features": np.array([{}, {}, {}])}, "cannot read"),
    ],
)
def test_bad_features_are_refused(tmp_path, changes, message):
    save(tmp_path / "Gun/a.npz", **changes)
    save(tmp_path / "Normal/b.npz")
    with pytest.raises(KgwatchError, match=message):
        read_features(read_catalogue(tmp_path))


def test_a_bare_array_is_told_what_it_lacks(tmp_path):
    (tmp_path / "Gun").mkdir()
    np.save(tmp_path / "Gun/a.npy", np.zeros((3, 4)))
    with pytest.raises(KgwatchError, match="features, times, encoder"):
        read_features(read_catalogue(tmp_path))


def test_features_and_videos_do_not_mix(lay_out):
    folder = lay_out(["Gun/a.mp4"])
    save(folder / "Gun/b.npz")
    with pytest.raises(KgwatchError, match="mixed"):
        read_catalogue(folder)


@pytest.mark.parametrize("frames", [5, 31, 32, 33, 1795])
def test_each_frame_of_a_packed_video_takes_its_own_segment(lay_out, frames):
    name = "Arson001_x264.mp4"
    folder = lay_out(Anomaly_Train=f"Arson/{name}", Train_Annotation=f"Arson/{name} {frames}")
    codes = np.arange(32, dtype=np.int8).reshape(1, 32, 1)
    np.savez(folder / "Arson.npz", names=[name], codes=codes, scale=[0.5])
    [example], _ = read_features(read_catalogue(folder))
    latest = np.searchsorted(example.sequence.times, np.arange(frames) / 30, side="right") - 1
    assert np.array_equal(
        example.sequence.features[latest, 0], np.arange(frames) * 32 // frames / 2
    )


def test_the_real_features_follow_the_official_split_less_its_leaks(real_data):
    examples, _ = read_features(read_catalogue(real_data / "ucf-i3d"))
    assert (len(examples), sum(e.video.split == "test" for e in examples)) == (1894, 290)
    pairs = {(e.sequence.features.tobytes(), e.video.split) for e in examples}
    assert len(pairs) == len(dict(pairs))
