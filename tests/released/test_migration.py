"""A format-1 state becomes format 2 whole or not at all, and only when it is written."""

import sqlite3
from contextlib import closing

import pytest
from filelock import FileLock

from kgwatch.edge.store import schema
from kgwatch.edge.store.database import State, StateError, set_fact
from kgwatch.edge.store.versions import load_version, roll_back
from kgwatch.errors import KgwatchError


@pytest.fixture
def old(released):
    return released / "state"


def tables(folder):
    with closing(sqlite3.connect(folder / "state.db")) as db:
        return schema.format_of(db), sorted(db.execute("SELECT name, sql FROM sqlite_master"))


def test_a_migrated_state_has_the_tables_of_a_new_one(old, tmp_path):
    with State.open(old).writing() as db:
        set_fact(db, "anything", 1)
    with State.claim(tmp_path / "new"):
        assert tables(old) == tables(tmp_path / "new")
    assert tables(old)[0] == schema.FORMAT_VERSION


def test_reading_or_a_refused_command_leaves_an_old_state_as_it_was(old):
    before = (old / "state.db").read_bytes()
    with State.open(old).reading() as db:
        assert load_version(db).number == 2
    with pytest.raises(KgwatchError, match="no version 9"), State.open(old).writing() as db:
        roll_back(db, 9)
    assert (old / "state.db").read_bytes() == before


def test_a_migration_that_fails_half_way_changes_nothing(old, monkeypatch):
    state, before = State.open(old), tables(old)
    monkeypatch.setattr(schema, "_TO_FORMAT_2", [*schema._TO_FORMAT_2, "DROP TABLE missing"])
    with pytest.raises(StateError), state.writing():
        pass
    assert tables(old) == before


def test_a_state_is_not_migrated_under_the_release_that_is_watching_it(old):
    with (
        FileLock(old / "watch.lock"),
        pytest.raises(KgwatchError, match="older kgwatch is watching"),
        State.open(old).writing(),
    ):
        pass
    assert tables(old)[0] == 1
