"""The sights that a bundle keeps, against which the edge judges new footage and new graphs."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from kgwatch.data.dataset import NORMAL, Example
from kgwatch.model.sight import Optics

RUN_SAMPLES = 32
MOST_BANK, MOST_HELD_OUT = 320, 128


@dataclass(frozen=True)
class Runs:
    """Short runs of consecutive sights, end to end."""

    sights: np.ndarray
    lengths: np.ndarray

    def means(self, values: np.ndarray) -> np.ndarray:
        """Each run's mean of one value for each sight."""
        run_of = np.repeat(np.arange(len(self.lengths)), self.lengths)
        return np.bincount(run_of, values, len(self.lengths)) / self.lengths


@dataclass(frozen=True)
class Reference:
    bank: np.ndarray
    """The mean sights of runs of normal training video. Updates learn against these."""
    normal: Runs
    anomalous: Runs
    """From the validation split. No update learns from them, so they can judge one."""

    @classmethod
    def choose(cls, examples: Sequence[Example], optics: Optics) -> "Reference":
        def runs(split: str, normal: bool, most: int) -> list[np.ndarray]:
            videos = [e for e in examples if e.video.split == split]
            videos = [e for e in videos if (e.video.label == NORMAL) == normal]
            videos = _spread(videos, most)
            each = most // max(1, len(videos))
            return [run for e in videos for run in _spread(_cut(e, optics), each)]

        def joined(runs: list[np.ndarray]) -> Runs:
            sights = np.concatenate([np.zeros((0, len(optics.centre))), *runs])
            return Runs(_as_stored(sights), np.array([len(run) for run in runs], int))

        return cls(
            _as_stored(np.array([run.mean(0) for run in runs("train", True, MOST_BANK)])),
            joined(runs("val", True, MOST_HELD_OUT)),
            joined(runs("val", False, MOST_HELD_OUT)),
        )

    def arrays(self) -> dict[str, np.ndarray]:
        return {
            "bank": self.bank.astype(np.float16),
            "normal": self.normal.sights.astype(np.float16),
            "normal_lengths": self.normal.lengths,
            "anomalous": self.anomalous.sights.astype(np.float16),
            "anomalous_lengths": self.anomalous.lengths,
        }

    @classmethod
    def from_arrays(cls, arrays: dict[str, np.ndarray]) -> "Reference":
        normal, anomalous = (
            Runs(arrays[kind].astype(np.float32), arrays[f"{kind}_lengths"])
            for kind in ("normal", "anomalous")
        )
        return cls(arrays["bank"].astype(np.float32), normal, anomalous)


def _cut(example: Example, optics: Optics) -> list[np.ndarray]:
    sights = optics.sights(example.track)[example.labelled_samples()]
    return np.array_split(sights, -(-len(sights) // RUN_SAMPLES))


def _spread(items: list, most: int) -> list:
    count = min(most, len(items))
    return [items[(2 * index + 1) * len(items) // (2 * count)] for index in range(count)]


def _as_stored(sights: np.ndarray) -> np.ndarray:
    return sights.astype(np.float16).astype(np.float32)
