import pytest

from kgwatch.edge.store.database import State, fact, set_fact
from kgwatch.edge.store.schema import FORMAT_VERSION
from kgwatch.errors import KgwatchError


def test_a_second_watch_is_refused_but_readers_are_not(state):
    with pytest.raises(KgwatchError, match="another kgwatch watch"), State.claim(state.folder):
        pass
    with State.open(state.folder).reading() as db:
        assert fact(db, "box")


def test_a_newer_format_is_refused_by_number(state):
    with state.writing() as db:
        db.execute(f"PRAGMA user_version = {FORMAT_VERSION + 1}")
    with pytest.raises(KgwatchError, match=f"has format {FORMAT_VERSION + 1}"):
        State.open(state.folder)


def test_a_damaged_file_is_named_and_left_alone(tmp_path):
    (tmp_path / "state.db").write_bytes(b"rubbish" * 1000)
    with pytest.raises(KgwatchError, match=r"state\.db"), State.claim(tmp_path):
        pass
    assert (tmp_path / "state.db").read_bytes() == b"rubbish" * 1000


def test_reading_a_mistyped_folder_creates_nothing(tmp_path):
    with pytest.raises(KgwatchError, match="not a state folder"):
        State.open(tmp_path / "typo")
    assert not list(tmp_path.iterdir())


def test_a_failed_transaction_leaves_no_trace(state):
    with pytest.raises(ZeroDivisionError), state.writing() as db:
        set_fact(db, "half", 1)
        set_fact(db, "done", 1 / 0)
    with state.reading() as db:
        assert fact(db, "half") is None


def test_other_users_cannot_read_the_footage(state):
    for path in (state.folder, state.media, state.folder / "state.db"):
        assert path.stat().st_mode & 0o077 == 0
