import sys
from dataclasses import replace
from pathlib import Path

import mlflow
import numpy as np
import pytest

from kgwatch.data.dataset import Example, FeatureSequence, Video
from kgwatch.errors import KgwatchError
from kgwatch.evaluation.metrics import detection_auc
from kgwatch.inference.bundle import Bundle
from kgwatch.inference.scoring import score_video
from kgwatch.pipeline import outputs
from kgwatch.pipeline.params import read_params
from kgwatch.pipeline.paths import BUNDLE
from kgwatch.pipeline.stages import promote
from kgwatch.pipeline.stages.promote import judge
from kgwatch.pipeline.tracking import registry
from kgwatch.pipeline.tracking.store import open_run, tracking_uri
from kgwatch.training.loop import train
from kgwatch.training.package import write_bundle


def gain(groups, old_signal, new_signal, same_noise=True):
    random = np.random.default_rng(0)
    labels = np.arange(groups) % 2
    sequence = FeatureSequence(np.zeros(1), np.zeros((1, 1)), 1, 1.0)
    examples = [
        Example(Video("v", Path(), "Gun" if label else "Normal", "test", f"g{index}"), sequence)
        for index, label in enumerate(labels)
    ]
    noise = random.normal(size=(2, groups))
    old, new = old_signal * labels + noise[0], new_signal * labels + noise[int(not same_noise)]
    return detection_auc(examples, new[:, None]) - detection_auc(examples, old[:, None])


def test_a_clear_gain_wins_unless_it_is_under_the_margin():
    clear = gain(100, 0.5, 1.5)
    assert judge(clear, 0.01).wins
    assert not judge(clear, clear.value + 0.01).wins


@pytest.mark.parametrize(
    "difference",
    [gain(100, 1, 1), gain(100, 1.5, 0.5), gain(4, -9, 9), gain(0, 0, 1)],
    ids=["equal", "worse", "too few groups", "no groups"],
)
def test_the_champion_stays(difference):
    assert not judge(difference, 0).wins


def test_a_gain_that_may_be_luck_does_not_win():
    lucky = gain(20, 1, 1.3, same_noise=False)
    assert lucky.value > 0.01
    assert not judge(lucky, 0.01).wins


def register_backwards_champion(params, folder):
    """It learned that calm is Fighting and all else Normal, and it has seen three test groups."""
    examples, spec = outputs.examples()
    backwards = [
        replace(
            e, video=replace(e.video, label="Fighting" if e.video.label == "Normal" else "Normal")
        )
        for e in examples
    ]
    graphs, text = outputs.graphs()[1:], outputs.text_encoder(params)
    folder.mkdir()
    trained = train(backwards, graphs, spec, text, "grounded", params.train, 0)
    write_bundle(trained, backwards, None, folder)
    seen = [example.video.group for example in examples if example.video.split == "test"][::6]
    with open_run("registry", "backwards", {}) as run:
        version = registry.register(run, "site", folder, seen)
        run.client.set_registered_model_alias("site", "champion", version.version)


def test_a_better_bundle_takes_over_and_can_be_loaded_and_pulled(workspace, tmp_path, monkeypatch):
    monkeypatch.chdir(workspace)
    params, _ = read_params({})
    register_backwards_champion(params, tmp_path / "backwards")

    assert "version 2 is not promoted" in promote.run(params, "site", margin=1.5)
    assert str(registry.find_version("site", "champion").version) == "1"
    outcome = promote.run(params, "site", margin=0.01)
    assert "version 2 is the new champion" in outcome
    assert "on 13 groups" in outcome
    assert "version 2 is already" in promote.run(params, "site", margin=0.01)

    registry.pull("site", "champion", Path("pulled"))
    assert Bundle.open("pulled").id == Bundle.open(BUNDLE).id
    with pytest.raises(KgwatchError, match="in the way"):
        registry.pull("site", "1", Path("pulled"))
    with pytest.raises(KgwatchError, match="no model 'site' with a version '3'"):
        registry.pull("site", "3", Path("third"))

    monkeypatch.setenv("MLFLOW_TRACKING_URI", tracking_uri())
    monkeypatch.setattr("sys.path", list(sys.path))  # loading adds the model's copy of the code
    video = Path("artifacts/synthetic/Arson/001.mp4")
    table = mlflow.pyfunc.load_model("models:/site@champion").predict([str(video)])
    scores = [reading.score for reading in score_video(video, Bundle.open(BUNDLE))]
    assert list(table["score"]) == pytest.approx(scores, abs=1e-6)
