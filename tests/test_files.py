import time
from pathlib import Path

import pytest

from kgwatch import files
from kgwatch.files import atomic_folder, atomic_write, write_json


def test_a_full_disk_names_what_was_being_written(tmp_path):
    with pytest.raises(OSError, match=r"No space left.*model'"), atomic_folder(tmp_path / "model"):
        Path("/dev/full").write_bytes(b"weights")
    assert not list(tmp_path.iterdir())


def test_a_full_disk_is_named_whatever_a_library_makes_of_it(tmp_path, monkeypatch):
    usage = files.shutil.disk_usage(tmp_path)
    monkeypatch.setattr("shutil.disk_usage", lambda _: usage._replace(free=0))
    with pytest.raises(OSError, match=r"No space left.*a\.npy'"), atomic_write(tmp_path / "a.npy"):
        raise RuntimeError("4096 requested and 0 written")


def test_scratch_is_removed_once_it_is_too_old_to_be_in_use(tmp_path, monkeypatch):
    left, users = tmp_path / ".0123456789ab.partial", tmp_path / ".notes.partial"
    left.mkdir()
    users.touch()
    write_json(tmp_path / "a.json", 1)
    assert left.exists()

    later = time.time() + 2 * 86_400
    monkeypatch.setattr("time.time", lambda: later)
    write_json(tmp_path / "a.json", 2)
    assert set(tmp_path.iterdir()) == {users, tmp_path / "a.json"}
