import sys
from pathlib import Path

import mlflow
import numpy as np
import pytest

from kgwatch.cli.main import main
from kgwatch.data.dataset import Example, FeatureSequence, Video
from kgwatch.errors import KgwatchError
from kgwatch.inference.bundle import Bundle
from kgwatch.inference.scoring import score_video
from kgwatch.pipeline.paths import BUNDLE
from kgwatch.pipeline.stages.promote import Comparison, check_events, judge
from kgwatch.pipeline.tracking import registry
from kgwatch.pipeline.tracking.runs import open_run
from kgwatch.pipeline.tracking.store import connected, tracking_uri
from tests.pipeline.feature_sets import write_features


def contest(videos, old_signal, new_signal, groups=None, same_noise=True):
    """The examples, and the new and the old bundle's scores."""
    labels = np.arange(videos) % 2
    sequence = FeatureSequence(np.zeros(1), np.zeros((1, 1)), 1, 1.0)
    examples = [
        Example(
            Video(
                f"v{n}", Path(), "Gun" if label else "Normal", "test", f"g{n % (groups or videos)}"
            ),
            sequence,
        )
        for n, label in enumerate(labels)
    ]
    noise = np.random.default_rng(0).normal(size=(2, videos))
    old, new = old_signal * labels + noise[0], new_signal * labels + noise[int(not same_noise)]
    return examples, new[:, None], old[:, None]


def test_a_clear_gain_wins_unless_it_is_under_the_margin():
    clear = contest(100, 0.5, 1.5)
    assert judge(*clear, 0.01).wins
    assert not judge(*clear, judge(*clear, 0.01).gain + 0.01).wins


def test_a_clear_gain_wins_on_a_site_of_three_cameras():
    comparison = judge(*contest(30, 0, 3, groups=3), 0.01)
    assert comparison.wins and "30 test videos" in comparison.reason


@pytest.mark.parametrize(
    "scores",
    [contest(100, 1, 1), contest(100, 1.5, 0.5), contest(4, -9, 9), contest(0, 0, 1)],
    ids=["equal", "worse", "too few videos", "no videos"],
)
def test_the_champion_stays(scores):
    assert not judge(*scores, 0).wins


def test_a_gain_that_may_be_luck_does_not_win():
    lucky = judge(*contest(20, 1, 1.3, same_noise=False), 0.01)
    assert lucky.gain > 0.01 and not lucky.wins


@pytest.mark.parametrize(
    ("caught", "false", "wins"),
    [(5, 2, True), (4, 1, True), (6, 3, True), (4, 2, False), (5, 3, False)],
)
def test_a_higher_auc_does_not_excuse_worse_events(caught, false, wins):
    new, old = (
        {"incidents": {"caught": own[0]}, "false_alerts": {"alerts": own[1]}}
        for own in ((caught, false), (5, 2))
    )
    assert check_events(Comparison(True, "a higher AUC"), new, old).wins == wins


def test_the_better_bundle_is_promoted_and_a_persons_rollback_stands(tmp_path, monkeypatch, capsys):
    def registered(*options):
        assert main(["register", *options]) == 0
        return capsys.readouterr().out.splitlines()[-1]

    monkeypatch.chdir(tmp_path)
    manifest = write_features(Path("shop"))
    right = manifest.read_text()
    swapped = right.replace(",Normal,", ",?,").replace(",Stealing,", ",Normal,")
    manifest.write_text(swapped.replace(",?,", ",Stealing,"))
    assert main(["init"]) == main(["prepare", "--data", "shop", "--set", "train.steps=10"]) == 0
    assert "version 1 is the new champion" in registered()

    manifest.write_text(right)
    assert "version 2 is the new champion: catches" in registered()
    assert "version 2 is already" in registered()
    tags = registry.find_version("kgwatch", "champion").tags
    assert (tags["compared_with"], tags["settings"]) == ("version 1", "grounded, seed 0, steps=10")
    assert "on 12 test videos" in tags["auc"] and "champion" not in str(tags)

    with connected() as client:
        client.set_registered_model_alias("kgwatch", "champion", "1")
        client.update_model_version("kgwatch", "2", "Too many alerts at night.")
    assert "version 2 is the challenger" in registered()
    assert int(registry.find_version("kgwatch", "champion").version) == 1
    assert "version 2 is the new champion" in registered("--overrule")
    assert registry.find_version("kgwatch", "2").description == "Too many alerts at night."
    assert registry.find_version("kgwatch", "challenger") is None

    registry.pull("kgwatch", "champion", Path("pulled"))
    assert Bundle.open("pulled").id == Bundle.open(BUNDLE).id
    with pytest.raises(KgwatchError, match="in the way"):
        registry.pull("kgwatch", "1", Path("pulled"))
    with pytest.raises(KgwatchError, match="no model 'kgwatch' with a version '3'"):
        registry.pull("kgwatch", "3", Path("third"))


def test_a_registered_bundle_scores_video_in_mlflow(
    bundle_folder, synthetic, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    with open_run("registry", "a bundle", {}) as run:
        registry.register(run, "site", bundle_folder, (), {})
    monkeypatch.setenv("MLFLOW_TRACKING_URI", tracking_uri())
    monkeypatch.setattr("sys.path", list(sys.path))  # loading adds the model's copy of the code
    video = synthetic / "Arson/001.mp4"
    model = mlflow.pyfunc.load_model("models:/site/1")
    # The models that release 0.1.0 registered name this loader too.
    assert model.metadata.flavors["python_function"]["loader_module"] == "kgwatch.tracking.pyfunc"
    table = model.predict([str(video)])
    scores = [reading.score for reading in score_video(video, Bundle.open(bundle_folder))]
    assert list(table["score"]) == pytest.approx(scores, abs=1e-6)
