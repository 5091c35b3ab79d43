"""Made-up feature rows, in which each class is a direction: quick, and with a known truth."""

from pathlib import Path

import numpy as np

from kgwatch.adaptation.settings import AdaptSettings
from kgwatch.data.dataset import Example, FeatureSequence, Video
from kgwatch.evaluation.simulation.box import Setup
from kgwatch.graph.offline import bundled_graph
from kgwatch.inference.feature_spec import FeatureSpec
from kgwatch.inference.vocabulary import Vocabulary, unit
from kgwatch.training.settings import TrainSettings

WIDTH = 32
CLASSES = ("Normal", "Stealing", "Explosion", "Robbery")
LABELS = (*CLASSES, "Cleaning")
"""The last is new to a site, but harmless."""
SPEC = FeatureSpec.precomputed("made up", WIDTH)
SPLITS = ("train", "train", "train", "val", "test")


def example(label, number, split="train", samples=4, offset=0.0):
    random = np.random.default_rng([LABELS.index(label), number])
    features = random.normal(size=WIDTH) + 0.5 * random.normal(size=(samples, WIDTH)) + offset
    features[:, LABELS.index(label)] += 4 * (label != "Normal")
    name = f"{label}{number}"
    sequence = FeatureSequence(
        np.arange(samples) / 2, features.astype(np.float32), 15 * samples, samples / 2
    )
    return Example(Video(name, Path(name), label, split, name), sequence)


def vocabulary(without=None):
    """Eight phrases near each label's direction, and everyday ones that point anywhere."""
    random = np.random.default_rng(0)
    labels = [label for label in LABELS[1:] if label != without for _ in range(8)]
    vectors = 0.15 * random.normal(size=(len(labels) + 200, WIDTH))
    vectors[np.arange(len(labels)), list(map(LABELS.index, labels))] += 1
    labels += ["everyday"] * 200
    phrases = tuple(f"{label} {number}" for number, label in enumerate(labels))
    return Vocabulary(
        phrases, np.isin(labels, CLASSES), unit(vectors).astype("f4"), np.zeros(WIDTH)
    )


def setup(method="grounded", seed=0, **train):
    examples = [
        example(label, number, SPLITS[number % 5])
        for label in CLASSES
        for number in range(300 if label == "Normal" else 80)
    ]
    graphs = [bundled_graph(label) for label in CLASSES[1:]]
    settings = TrainSettings(**{"steps": 30} | train)
    return Setup(examples, graphs, SPEC, None, method, settings, AdaptSettings(), seed)
