import json
import shutil
from dataclasses import replace

import av
import numpy as np
import pytest

from kgwatch.api import Bundle, Detector, KgwatchError, score_frames, score_video
from kgwatch.data.catalogue import read_catalogue
from kgwatch.data.dataset import Example
from kgwatch.data.store import load_examples
from kgwatch.evaluation.simulation.box import Setup
from kgwatch.graph.offline import bundled_graph
from kgwatch.inference.bundle import FORMAT
from kgwatch.training import package as packaging
from kgwatch.training.encoders.text import TextEncoder
from kgwatch.training.trained import Trained
from kgwatch.video.synthetic import Event, draw_video
from tests import made_up


@pytest.fixture(scope="module")
def setup():
    return made_up.setup()


@pytest.fixture(scope="module")
def trained(setup):
    return setup.train_on(setup.examples, setup.graphs)


@pytest.fixture(scope="module")
def folder(setup, trained, tmp_path_factory):
    folder = tmp_path_factory.mktemp("made-up") / "bundle"
    packaging.package(trained, setup.examples, None, folder)
    return folder


def test_a_stream_scores_like_a_file_and_no_score_sees_the_future(folder):
    detector, sequence = (
        Detector(Bundle.open(folder)),
        made_up.example("Robbery", 0, samples=700).sequence,
    )
    camera = detector.camera()
    pairs = zip(sequence.times, sequence.features, strict=True)
    streamed = [detector.step(camera, time_s, row).score for time_s, row in pairs]
    np.testing.assert_allclose(streamed, detector.score_sequence(sequence).overall, atol=1e-5)


def test_a_still_picture_keeps_its_score_until_the_graph_changes(folder):
    detector, times = Detector(bundle := Bundle.open(folder)), np.arange(24) / 2
    rows = made_up.example("Robbery", 0).sequence.features[:2].repeat(12, axis=0)
    camera = detector.camera()
    one_by_one = [detector.step(camera, *pair) for pair in zip(times, rows, strict=True)]
    together = detector.steps(detector.camera(), times, rows)
    assert [one.time_s for one in one_by_one] == times.tolist()
    assert [one.score for one in one_by_one] == pytest.approx([one.score for one in together], 1e-4)
    detector.graph_state = replace(bundle.graph_state, concepts=0 * bundle.graph_state.concepts)
    assert detector.step(camera, 12, rows[-1]).score != pytest.approx(together[-1].score)


def test_the_threshold_follows_the_stated_false_alarm_share():
    setup = made_up.setup(false_alarm_share=0.01)
    bundle = setup.deploy_on(setup.examples, setup.graphs).bundle
    scores = [
        Detector(bundle).score_sequence(e.sequence).overall for e in setup.of("Normal", "val")
    ]
    assert np.mean(np.concatenate(scores) > bundle.threshold) == pytest.approx(0.01, abs=0.005)


def test_the_reason_is_the_path_that_carries_the_score(folder):
    bundle = Bundle.open(folder)
    graph, concepts = bundle.graph_state.graphs[0], bundle.graph_state.concepts.copy()
    path = [graph.levels[0][3]]
    while children := graph.children_of(path[-1]):
        path.append(children[-1])
    concepts[[bundle.graph_state.graphs[0].concepts.index(name) for name in path], -1] += 3
    detector = Detector(bundle, replace(bundle.graph_state, concepts=concepts))
    reading = detector.step(
        detector.camera(), 0, made_up.example("Stealing", 0).sequence.features[0]
    )
    assert detector.reason(reading) == path


def test_every_damaged_or_missing_file_is_named(folder, tmp_path):
    copy = shutil.copytree(folder, tmp_path / "bundle")
    for path in [path for path in copy.rglob("*") if path.is_file()]:
        content = path.read_bytes()
        path.write_bytes(content[:-2])
        with pytest.raises(KgwatchError, match=path.name):
            Bundle.open(copy)
        path.unlink()
        with pytest.raises(KgwatchError, match=path.name):
            Bundle.open(copy)
        path.write_bytes(content)
    assert Bundle.open(copy).id == Bundle.open(folder).id


def test_a_newer_format_is_refused(folder, tmp_path):
    (tmp_path / "bundle.json").write_text(json.dumps({"format": FORMAT + 1}))
    with pytest.raises(KgwatchError, match=f"format {FORMAT + 1}.*upgrade"):
        Bundle.open(tmp_path)


def test_a_faulty_export_is_refused_and_the_old_bundle_stays(
    setup, trained, folder, tmp_path, monkeypatch
):
    copy, export = shutil.copytree(folder, tmp_path / "bundle"), packaging.export_forward

    def faulty(model, path):
        network = type(model.network)(Bundle.open(folder).graph_state.layout)
        network.recency *= -1
        export(replace(model, network=network), path)

    monkeypatch.setattr(packaging, "export_forward", faulty)
    with pytest.raises(KgwatchError, match="was not written"):
        packaging.package(trained, setup.examples, None, copy)
    assert list(tmp_path.iterdir()) == [copy]
    assert Bundle.open(copy).id == Bundle.open(folder).id


def test_packaging_notices_that_frames_no_longer_give_the_trained_embeddings(
    packaged, encoder_folder, synthetic, tmp_path
):
    examples, _ = load_examples(packaged / "artifacts" / "examples", synthetic)
    other = synthetic / "Arson" / "000.mp4"
    swapped = [Example(replace(e.video, path=other), e.sequence) for e in examples]
    trained = Trained.load(packaged / "artifacts" / "model")
    with pytest.raises(KgwatchError, match="was not written"):
        packaging.package(trained, swapped, encoder_folder, tmp_path / "bundle")


def test_embeddings_from_another_kind_of_cpu_can_be_packaged(
    packaged, encoder_folder, synthetic, tmp_path
):
    examples, _ = load_examples(packaged / "artifacts" / "examples", synthetic)
    error = np.random.default_rng(0).normal(0, 0.002, examples[0].sequence.features.shape[1])
    moved = [
        Example(e.video, replace(e.sequence, features=(e.sequence.features + error).astype("f4")))
        for e in examples
    ]
    trained = Trained.load(packaged / "artifacts" / "model")
    assert packaging.package(trained, moved, encoder_folder, tmp_path / "b")["samples_compared"]


def test_only_normal_footage_gives_a_bundle_that_works(packaged, bundle_folder, tmp_path):
    examples, _ = load_examples(packaged / "artifacts" / "examples")
    spec, defaults = Bundle.open(bundle_folder).spec, made_up.setup()
    text = TextEncoder(spec.name, None, tmp_path)
    setup: Setup = replace(defaults, examples=examples, spec=spec, text=text)
    box = setup.deploy_on(setup.of("Normal", "train", "val"), [bundled_graph("Arson")])
    assert box.auc("Arson").value > 0.8


def test_an_event_on_an_idle_camera_scores_high_within_a_second(bundle_folder, tmp_path):
    bundle = Bundle.open(bundle_folder)
    video = draw_video(tmp_path / "yard.mp4", [Event("Fighting", 20)], 24)
    scores = np.array([reading.score for reading in score_video(video, bundle)])
    logits = np.log(scores / (1 - scores))
    idle, settled = logits[39], np.median(logits[44:])
    assert scores[39] < bundle.threshold < scores[41]
    assert logits[40] - idle > (settled - idle) / 2


def test_frames_from_python_score_like_their_file(bundle_folder, synthetic):
    bundle, clip = Bundle.open(bundle_folder), read_catalogue(synthetic).videos[0].path
    with av.open(clip) as video:
        frames = [(100 + f.time, f.to_ndarray(format="rgb24")) for f in video.decode(video=0)]
    found, wanted = list(score_frames(frames, bundle)), list(score_video(clip, bundle))
    assert [r.time_s for r in found] == pytest.approx([r.time_s for r in wanted], abs=1e-4)
    assert [r.score for r in found] == pytest.approx([r.score for r in wanted], abs=0.05)
    with pytest.raises(KgwatchError, match="uint8"):
        list(score_frames([(0, frames[0][1] / 255)], bundle))
    with pytest.raises(KgwatchError, match="must rise"):
        list(score_frames([frames[1], frames[0]], bundle))
