import pickle
import tracemalloc
from dataclasses import astuple
from pathlib import Path

import numpy as np
import pytest

from kgwatch.data.dataset import Example, FeatureSequence, Video
from kgwatch.data.store import Spool, load_examples, save_examples
from kgwatch.errors import KgwatchError


def examples(root):
    return [
        Example(
            Video(f"é/{n}.mp4", root / f"é/{n}.mp4", "Gun", "val", "g", "shop", ((0.5, 1.0),)),
            FeatureSequence(
                np.arange(n) / 2, np.full((n, 4), n, np.float32), 15 * n, n / 2, ((0.1, 0.2),)
            ),
        )
        for n in (3, 1)
    ]


def test_examples_come_back_as_they_were(tmp_path):
    save_examples(tmp_path / "store", examples(tmp_path), {"name": "x"})
    loaded, spec = load_examples(tmp_path / "store", tmp_path)
    assert spec == {"name": "x"}
    for found, saved in zip(loaded, examples(tmp_path), strict=True):
        assert found.video == saved.video
        np.testing.assert_equal(astuple(found.sequence), astuple(saved.sequence))


def test_the_bytes_do_not_depend_on_where_the_data_is(tmp_path):
    for name in "ab":
        save_examples(tmp_path / name, examples(Path("/footage", name)), {})
    a, b = ({path.name: path.read_bytes() for path in (tmp_path / n).iterdir()} for n in "ab")
    assert a == b


@pytest.mark.parametrize("name", ["index.json", "times.npy", "features.npy"])
def test_a_damaged_store_says_what_to_run(tmp_path, name):
    save_examples(tmp_path / "store", examples(tmp_path), {})
    path = tmp_path / "store" / name
    path.write_bytes(path.read_bytes()[:-9])
    with pytest.raises(KgwatchError, match="kgwatch prepare"):
        load_examples(tmp_path / "store")


def test_features_take_memory_only_while_they_are_used(tmp_path):
    spool, video = Spool(tmp_path), examples(tmp_path)[0].video
    tracemalloc.start()
    megabytes = (np.full((256, 1024), n, np.float32) for n in range(40))
    kept = [spool.keep(FeatureSequence(np.arange(256.0), rows, 256, 256)) for rows in megabytes]
    save_examples(tmp_path / "store", [Example(video, sequence) for sequence in kept], {})
    loaded, _ = load_examples(tmp_path / "store")
    assert [example.sequence.features.mean() for example in loaded] == list(range(40))
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 10 * 2**20
    assert pickle.loads(pickle.dumps(loaded[7])).sequence.features.mean() == 7
