"""The features that a bundle keeps, against which the edge judges new footage and new graphs."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from kgwatch.data.dataset import NORMAL, Example
from kgwatch.inference.normalizer import FeatureNormalizer

RUN_SAMPLES = 32
MOST_BANK, MOST_HELD_OUT = 320, 128


@dataclass(frozen=True)
class Runs:
    """Short runs of consecutive features, end to end."""

    features: np.ndarray
    lengths: np.ndarray
    sites: np.ndarray
    """A number for each run. Only runs of one site are compared."""

    def means(self, values: np.ndarray) -> np.ndarray:
        return run_means(values, self.lengths)


def run_means(values: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """Each run's mean, given a value or a row for each of its samples."""
    return (np.add.reduceat(values, np.cumsum(lengths) - lengths).T / lengths).T


@dataclass(frozen=True)
class Reference:
    bank: np.ndarray
    """The mean features of runs of normal training video. Updates learn against these."""
    normal: Runs
    anomalous: Runs
    """From the validation split. No update learns from them, so they can judge one."""

    @classmethod
    def choose(cls, examples: Sequence[Example], normalizer: FeatureNormalizer) -> Reference:
        site_names = sorted({example.video.site for example in examples})

        def runs(split: str, normal: bool, most: int) -> Runs:
            videos = [e for e in examples if e.video.split == split]
            videos = evenly([e for e in videos if (e.video.label == NORMAL) == normal], most)
            cuts = [evenly(_cut(example, normalizer), most // len(videos)) for example in videos]
            chosen = [run for own in cuts for run in own]
            features = np.concatenate([np.zeros((0, len(normalizer.centre))), *chosen])
            sites = np.array([site_names.index(example.video.site) for example in videos], int)
            return Runs(
                features.astype(np.float16).astype(np.float32),  # as they will be stored
                np.array([len(run) for run in chosen], int),
                sites.repeat([len(own) for own in cuts]),
            )

        bank = runs("train", True, MOST_BANK)
        held_out = (runs("val", normal, MOST_HELD_OUT) for normal in (True, False))
        return cls(bank.means(bank.features), *held_out)

    def arrays(self) -> dict[str, np.ndarray]:
        arrays = {"bank": self.bank.astype(np.float16)}
        for kind, runs in (("normal", self.normal), ("anomalous", self.anomalous)):
            arrays[f"{kind}_sights"] = runs.features.astype(np.float16)
            arrays[f"{kind}_lengths"], arrays[f"{kind}_sites"] = runs.lengths, runs.sites
        return arrays

    @classmethod
    def from_arrays(cls, arrays: dict[str, np.ndarray]) -> Reference:
        def runs(kind: str) -> Runs:
            features = arrays[f"{kind}_sights"].astype(np.float32)
            return Runs(features, arrays[f"{kind}_lengths"], arrays[f"{kind}_sites"])

        return cls(arrays["bank"].astype(np.float32), runs("normal"), runs("anomalous"))


def _cut(example: Example, normalizer: FeatureNormalizer) -> list[np.ndarray]:
    features = normalizer.of_sequence(example.sequence)[example.labelled_samples()]
    return np.array_split(features, -(-len(features) // RUN_SAMPLES))


def evenly(items: Sequence | np.ndarray, most: int) -> list:
    """At most this many of the items, from the middles of equal stretches."""
    count = min(most, len(items))
    return [items[(2 * index + 1) * len(items) // (2 * count)] for index in range(count)]
