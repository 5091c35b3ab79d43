"""`kgwatch watch` on files, and the commands that read its state."""

import json
import shutil
from dataclasses import replace

import numpy as np

from kgwatch.adaptation.adapter import Adapter
from kgwatch.adaptation.settings import AdaptSettings
from kgwatch.data.catalogue import read_catalogue
from kgwatch.data.store import load_examples
from kgwatch.edge.learner import Learner
from kgwatch.edge.store.database import State, fact
from kgwatch.edge.store.events import latest_events, set_verdict
from kgwatch.edge.store.segments import load_memory
from kgwatch.edge.store.versions import in_force, load_version, roll_back, steps
from kgwatch.files import file_hash
from kgwatch.graph.offline import bundled_graph
from kgwatch.graph.storage import load_graph
from kgwatch.inference.bundle import Bundle
from kgwatch.inference.feature_spec import read_spec
from kgwatch.training.encoders.text import TextEncoder
from kgwatch.training.loop import train
from kgwatch.training.package import write_bundle
from kgwatch.training.settings import TrainSettings
from rig.streams import watch_files
from rig.watch import Watch, kgwatch


def history(folder):
    with State.open(folder).reading() as db:
        return steps(db)


def altered_copy(bundle_folder, folder, **described):
    shutil.copytree(bundle_folder, folder)
    model, index = (json.loads((folder / f"{n}.json").read_text()) for n in ("model", "bundle"))
    (folder / "model.json").write_text(json.dumps(model | described))
    index["checksums"]["model.json"] = file_hash(folder / "model.json")
    (folder / "bundle.json").write_text(json.dumps(index))
    return folder


def test_with_only_loopback_it_scores_adapts_and_finds_words(shifted):
    assert [line.split(":")[0].strip() for line in shifted.interfaces] == ["lo"]
    assert shifted.events[0]["graph_version"] == 2
    updates = [step for step in history(shifted.state) if step.kind == "adapted"]
    created = [change for change in updates[-1].changes if change.kind != "pruned"]
    with State.open(shifted.state).reading() as db:
        words = load_version(db).words
    assert created
    assert all(words[change.mission][change.concept] for change in created)


def test_the_same_segments_give_the_same_graph_as_in_a_simulation(primed, shifted, bundle_folder):
    bundle = Bundle.open(bundle_folder)
    with State.open(primed.state).reading() as db:
        memory = load_memory(db, fact(db, "clock_s"))
    update = Adapter(bundle, AdaptSettings()).update(bundle.graph_state, memory)
    with State.open(shifted.state).reading() as db:
        live = load_version(db, 2).graph_state
    assert live.grown == update.graph_state.grown
    # The command runs BLAS on one thread and pytest may not, which changes the last bits.
    np.testing.assert_allclose(
        live.trends[0].vector, update.graph_state.trends[0].vector, atol=0.01
    )


def test_a_rollback_holds(adapted, bundle_folder):
    assert "Version 1 is in force" in kgwatch("rollback", "--state", adapted, "--to", 1).stdout
    learn_again(Bundle.open(bundle_folder), State.open(adapted))
    last = history(adapted)[-1]
    assert (last.kind, last.version) == ("unchanged", 1)
    assert "rolled that back" in last.reason


def test_a_rollback_during_an_update_wins(adapted, bundle_folder, monkeypatch):
    state, real_update = State.open(adapted), Adapter.update

    def update(self, *arguments):
        with state.writing() as db:
            roll_back(db, 1)
        return replace(real_update(self, *arguments), accepted=True)

    monkeypatch.setattr(Adapter, "update", update)
    learn_again(Bundle.open(bundle_folder), state)
    assert history(adapted)[-1].version == 1


def learn_again(bundle, state):
    learner = Learner(bundle, state, AdaptSettings())
    with state.reading() as db:
        now_s = fact(db, "clock_s")
    learner.start(now_s)
    learner.wait()
    assert learner.problem is None


def test_an_event_has_its_reasons_and_media(shifted):
    event = shifted.events[0]
    types = [message["type"] for message in shifted.messages if message["id"] == event["id"]]
    assert (types[0], types[-1]) == ("start", "end")
    assert event["peak_score"] >= event["threshold"]
    assert all((shifted.state / event[kind]).stat().st_size for kind in ("snapshot", "clip"))
    with State.open(shifted.state).reading() as db:
        graphs = load_version(db, event["graph_version"]).graph_state.grown
    (graph,) = (graph for graph in graphs if graph.mission == event["mission"])
    assert [graph.level_of(concept) for concept in event["concepts"]] == [0, 1, 2]
    told = kgwatch("explain", "--state", shifted.state, "--event", event["id"]).stdout
    assert " -> ".join(event["concepts"]) in told


def test_an_adapted_graph_is_explained_and_exported_for_training(shifted, tmp_path):
    told = kgwatch("explain", "--state", shifted.state, "--export", tmp_path / "graphs").stdout
    with State.open(shifted.state).reading() as db:
        version = load_version(db)
    assert all(f"“{change.concept}”" in told for change in version.drift)
    exported = {load_graph(path) for path in (tmp_path / "graphs").glob("*.yaml")}
    assert exported == set(version.graph_state.grown)
    again = kgwatch("explain", "--state", shifted.state, "--export", tmp_path / "graphs")
    assert "not empty" in again.stderr


def test_an_adapted_graph_seeds_another_box_once(shifted, bundle_folder, routine, tmp_path):
    for _ in range(2):
        options = "--seed-from", shifted.state
        watch = watch_files(bundle_folder, tmp_path / "box", [routine], *options)
        assert [event["graph_version"] for event in watch.events] == [2]
    assert [step.kind for step in history(tmp_path / "box")] == ["installed", "seeded"]
    with State.open(tmp_path / "box").reading() as db, State.open(shifted.state).reading() as other:
        assert load_version(db).graph_state.to_bytes() == load_version(other).graph_state.to_bytes()


def test_a_new_bundle_keeps_the_events_and_sets_the_graph_aside(
    shifted, adapted, bundle_folder, routine, tmp_path
):
    learned = history(adapted)[-1].version
    newer = altered_copy(bundle_folder, tmp_path / "newer", normal_hours=9.0)
    assert (
        f"version {learned}, fits only the old bundle" in watch_files(newer, adapted, [routine]).log
    )
    with State.open(adapted).reading() as db:
        assert in_force(db) > learned
        assert {e["id"] for e in shifted.events} < {e.id for e, _ in latest_events(db, -1)}
    assert "is in force again" in watch_files(bundle_folder, adapted, [routine]).log
    assert history(adapted)[-1].version == learned


def test_a_paper_bundle_is_scored_but_not_adapted(packaged, encoder_folder, routine, tmp_path):
    examples, _ = load_examples(packaged / "artifacts" / "examples")
    spec, graphs = read_spec(encoder_folder), [bundled_graph("Arson"), bundled_graph("Fighting")]
    text = TextEncoder(spec.name, None, tmp_path)
    settings = TrainSettings(steps=100, learning_rate=3e-3)
    trained, bundle = train(examples, graphs, spec, text, "paper", settings, 0), tmp_path / "paper"
    bundle.mkdir()
    write_bundle(trained, examples, encoder_folder, bundle)
    options = "--day-seconds", 2, "--false-alerts-per-hour", 60
    watch = watch_files(bundle, tmp_path / "s", [routine], *options)
    assert "scored but not adapted" in watch.log
    assert len(watch.events[0]["concepts"]) == 3
    assert len(history(tmp_path / "s")) == 1


def test_a_damaged_bundle_is_refused_before_the_state_is_touched(bundle_folder, routine, tmp_path):
    damaged = shutil.copytree(bundle_folder, tmp_path / "damaged", ignore=lambda *_: ["encoder"])
    done = kgwatch("watch", routine, "--bundle", damaged, "--state", tmp_path / "state")
    assert done.returncode == 1
    assert f"{damaged} is damaged" in done.stderr
    assert not (tmp_path / "state").exists()


def test_a_bad_file_fails_the_run_but_not_the_other_files(bundle_folder, routine, tmp_path):
    (tmp_path / "notes.mp4").write_text("not a video")
    with Watch(bundle_folder, tmp_path / "state", tmp_path / "notes.mp4", routine) as watch:
        assert watch.finish() == 1
    assert "notes.mp4" in watch.log.splitlines()[-1]
    assert "Traceback" not in watch.log
    assert [event["camera"] for event in watch.events] == ["yard"]


def test_sync_can_be_repeated_and_exports_reviewed_events(
    primed, shifted, adapted, tmp_path, monkeypatch
):
    from mlflow import MlflowClient

    from kgwatch.cli.main import build_parser

    def sync():
        arguments = build_parser().parse_args(["sync", "--state", str(adapted)])
        arguments.handler(arguments)

    monkeypatch.chdir(tmp_path)
    confirmed, dismissed = primed.events[0], shifted.events[0]
    with State.open(adapted).writing() as db:
        set_verdict(db, confirmed["id"], True)
        set_verdict(db, dismissed["id"], False)
    sync()
    with State.open(adapted).writing() as db:
        roll_back(db)
        db.execute("DELETE FROM events WHERE id = ?", (confirmed["id"],))
    sync()

    client = MlflowClient(f"sqlite:///{tmp_path}/mlruns/mlflow.db")
    (run,) = client.search_runs([client.get_experiment_by_name("boxes").experiment_id])
    points = client.get_metric_history(run.info.run_id, "graph_version")
    assert sorted((p.step, p.value) for p in points) == [
        (step.number, step.version) for step in history(adapted)
    ]
    files = {file.path for file in client.list_artifacts(run.info.run_id, "steps/001")}
    assert {"steps/001/words.txt", "steps/001/Arson.png", "steps/001/Arson.yaml"} <= files
    videos = read_catalogue(tmp_path / "reviewed", for_testing=True).videos
    assert {video.path.stem: video.label for video in videos} == {
        confirmed["id"]: confirmed["mission"],
        dismissed["id"]: "Normal",
    }
