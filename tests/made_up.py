"""Made-up feature rows, in which each class is a direction: quick, and with a known truth."""

from pathlib import Path

import numpy as np

from kgwatch.adaptation.settings import AdaptSettings
from kgwatch.data.dataset import Example, FeatureSequence, Video
from kgwatch.evaluation.simulation.box import Setup
from kgwatch.graph.offline import bundled_graph
from kgwatch.inference.feature_spec import FeatureSpec
from kgwatch.training.settings import TrainSettings

WIDTH = 32
CLASSES = ("Normal", "Stealing", "Explosion", "Robbery")
SPEC = FeatureSpec.precomputed("made up", WIDTH)
SPLITS = ("train", "train", "train", "val", "test")


def example(label, number, split="train", samples=4, offset=0.0):
    random = np.random.default_rng([CLASSES.index(label), number])
    features = random.normal(size=WIDTH) + 0.5 * random.normal(size=(samples, WIDTH)) + offset
    features[:, CLASSES.index(label)] += 4 * (label != "Normal")
    name = f"{label}{number}"
    sequence = FeatureSequence(
        np.arange(samples) / 2, features.astype(np.float32), 15 * samples, samples / 2
    )
    return Example(Video(name, Path(name), label, split, name), sequence)


def setup(method="grounded", seed=0, **train):
    examples = [
        example(label, number, SPLITS[number % 5])
        for label in CLASSES
        for number in range(300 if label == "Normal" else 80)
    ]
    graphs = [bundled_graph(label) for label in CLASSES[1:]]
    settings = TrainSettings(**{"steps": 30} | train)
    return Setup(examples, graphs, SPEC, None, method, settings, AdaptSettings(), seed)
