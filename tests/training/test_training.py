from dataclasses import replace

import numpy as np
import pytest

from kgwatch.errors import KgwatchError
from kgwatch.training.trained import Trained
from tests import made_up


def trained(setup, examples=None):
    return setup.train_on(examples or setup.examples, setup.graphs)


def state(model):
    weights = [value.numpy().ravel() for value in model.network.state_dict().values()]
    return np.concatenate([model.concepts.ravel(), *weights])


@pytest.mark.parametrize(
    ("method", "steps", "rate"), [("grounded", 30, None), ("paper", 300, 1e-3)]
)
def test_each_method_learns_every_mission(method, steps, rate):
    setup = made_up.setup(method, steps=steps, learning_rate=rate)
    box = setup.deploy_on(setup.examples, setup.graphs)
    assert min(box.auc(label).value for label in made_up.CLASSES[1:]) > 0.85


@pytest.mark.parametrize("method", ["grounded", "paper"])
def test_the_seed_decides_the_model_and_the_test_split_does_not(method, tmp_path):
    setup = made_up.setup(method, steps=5)
    first = trained(setup)
    without_test = [example for example in setup.examples if example.video.split != "test"]
    np.testing.assert_array_equal(state(first), state(trained(setup, without_test)))
    assert not np.array_equal(state(first), state(trained(replace(setup, seed=1))))
    first.save(tmp_path)
    np.testing.assert_array_equal(state(first), state(Trained.load(tmp_path)))


def test_validation_picks_an_early_checkpoint_when_training_misleads():
    setup = made_up.setup()
    swapped = {"Normal": "Stealing", "Stealing": "Normal"}
    examples = [
        replace(e, video=replace(e.video, label=swapped.get(e.video.label, e.video.label)))
        if e.video.split == "val"
        else e
        for e in setup.examples
    ]
    assert trained(setup, examples).best_step < trained(setup).best_step == 30


def test_a_long_video_teaches_through_its_few_anomalous_samples():
    setup = made_up.setup()

    def buried(example):
        around = made_up.example("Normal", 1000 + len(example.video.name), samples=40).sequence
        features = around.features.copy()
        features[20:24] = example.sequence.features
        return replace(example, sequence=replace(around, features=features))

    long = [e if e.video.split == "test" else buried(e) for e in setup.examples]
    assert setup.deploy_on(long, setup.graphs).auc("Robbery").value > 0.85


def test_only_normal_features_without_words_are_refused():
    setup = made_up.setup()
    with pytest.raises(KgwatchError, match="no anomalous training video"):
        trained(setup, setup.of("Normal", "train", "val"))
