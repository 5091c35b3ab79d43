"""Changing bundles, and damage, on the state of a release."""

import copy
import shutil
import subprocess
from dataclasses import replace

import numpy as np
import pytest

from kgwatch.cli.main import main
from kgwatch.edge.store.aside import BUNDLE_TABLES, ENCODER_TABLES
from kgwatch.edge.store.database import State, fact
from kgwatch.edge.store.install import KEPT_BUNDLES, install, read_baseline
from kgwatch.edge.store.versions import in_force, load_version, parents, steps
from kgwatch.inference.bundle import Bundle
from rig.streams import watch_files
from tests.programs import require_program
from tests.released.conftest import released  # noqa: F401


@pytest.fixture
def state(released):  # noqa: F811
    with State.claim(released / "state") as state:
        yield state


@pytest.fixture
def bundle(state):
    return Bundle.open(state.folder.parent / "bundle")


def retrained(bundle, name="retrained", **spec):
    other, normalizer = copy.copy(bundle), bundle.normalizer
    other.id, other.spec = name, bundle.spec.model_copy(update=spec)
    other.normalizer = replace(normalizer, centre=normalizer.centre + 1, scale=normalizer.scale * 2)
    return other


def learned(state):
    with state.reading() as db:
        queries = {t: f"SELECT rowid, * FROM {t}" for t in (*BUNDLE_TABLES, *ENCODER_TABLES)}
        queries["events"] = "SELECT id, verdict, segment FROM events WHERE segment IS NOT NULL"
        return {name: list(map(tuple, db.execute(query))) for name, query in queries.items()}


def raw_baselines(state, bundle):
    with state.reading() as db:
        means = [
            read_baseline(b).baseline.mean for (b,) in db.execute("SELECT normal FROM cameras")
        ]
    return np.array(means) / bundle.normalizer.scale + bundle.normalizer.centre


@pytest.mark.parametrize("was_started", [True, False])
@pytest.mark.parametrize("spec", [{}, {"weights": "other"}])
def test_going_back_to_a_bundle_restores_all(state, bundle, spec, was_started):
    if was_started:
        install(state, bundle)
    before, baselines = learned(state), raw_baselines(state, bundle)
    assert all(before.values())
    install(state, retrained(bundle, **spec))
    assert any(learned(state).values()) == (was_started and not spec)
    install(state, bundle)
    np.testing.assert_allclose(raw_baselines(state, bundle), baselines, atol=1e-4)
    assert learned(state) | {"cameras": None} == before | {"cameras": None}
    with state.reading() as db:
        assert in_force(db) == 2


def test_a_retrained_bundle_keeps_the_past_and_the_verdicts(state, bundle):
    install(state, bundle)
    before, baselines = learned(state), raw_baselines(state, bundle)
    install(state, newer := retrained(bundle))
    assert all(learned(state)[name] == before[name] for name in ("segments", "events"))
    np.testing.assert_allclose(raw_baselines(state, newer), baselines, atol=1e-4)


def test_what_is_set_aside_is_bounded(state, bundle):
    for number in range(KEPT_BUNDLES + 3):
        install(state, retrained(bundle, f"bundle{number}", weights=str(number)))
    with state.reading() as db:
        assert not db.execute("SELECT * FROM segments_aside").fetchall()


def test_a_refused_command_changes_nothing(state, tmp_path):
    folder = shutil.copytree(state.folder, tmp_path / "copy")
    before = (folder / "state.db").read_bytes()
    command = ["watch", tmp_path / "yard.mp4", "--bundle", tmp_path / "paper-bundle"]
    for seed in ("nosuch", state.folder):
        assert main(list(map(str, [*command, "--state", folder, "--seed-from", seed]))) == 1
    assert (folder / "state.db").read_bytes() == before


@pytest.mark.parametrize(
    ("damaged", "good"), [((2,), 1), ((1,), 2), ((1, 2), 3)], ids=["adapted", "own", "both"]
)
def test_a_damaged_graph_gives_way_to_the_last_good_one(state, bundle, damaged, good):
    with state.writing() as db:
        for number in damaged:
            with db.blobopen("graphs", "graph_state", number) as blob:
                blob[len(blob) - 4] ^= 1
    install(state, bundle)
    with state.reading() as db:
        assert in_force(db) == good
        assert all(load_version(db, number) for number in parents(db))
        assert ("was found damaged" in steps(db)[-1].reason) == (2 in damaged)


def test_a_graph_that_was_damaged_before_it_had_a_checksum_gives_way_too(state, bundle):
    with (
        state._transaction("BEGIN", "write") as db,
        db.blobopen("graphs", db.execute("PRAGMA table_info(graphs)").fetchall()[6][1], 2) as blob,
    ):
        blob[len(blob) - 4 :] = np.float32("nan").tobytes()
    install(state, bundle)
    with state.reading() as db:
        assert in_force(db) == 1


def test_media_outlasts_a_lost_database_and_stays_out_of_git(state, tmp_path):
    folder = shutil.copytree(
        state.folder, tmp_path / "site" / "box", ignore=lambda *_: [".gitignore"]
    )
    media = set((folder / "media").iterdir())
    (folder / "state.db").write_bytes(b"")
    log = watch_files(tmp_path / "bundle", folder, [tmp_path / "yard.mp4"]).log
    assert f"{len(media)} files in" in log
    assert media <= set((folder / "media").iterdir())
    git = [require_program("git"), "-C", folder.parent]
    subprocess.run([*git, "init", "-q"], check=True)
    assert not subprocess.check_output([*git, "status", "--porcelain"])


def test_a_box_keeps_its_name_in_a_new_container(state, bundle, monkeypatch):
    for name in ("first", "second"):
        monkeypatch.setattr("socket.gethostname", lambda name=name: name)
        install(state, bundle)
    with state.reading() as db:
        assert fact(db, "host_name") == "first"
