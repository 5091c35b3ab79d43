"""Opening a bundle."""

import hashlib
import json
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from kgwatch.errors import KgwatchError
from kgwatch.files import file_hash
from kgwatch.inference.encoder import Encoder
from kgwatch.inference.feature_spec import FeatureSpec
from kgwatch.inference.graph_state import GraphState
from kgwatch.inference.normalizer import Method, VideoNormalizer, read_normalizer
from kgwatch.inference.reference import Reference
from kgwatch.inference.runtime import CompiledModel
from kgwatch.inference.threshold import DEFAULT_RATE, Scale, default_level
from kgwatch.inference.vocabulary import Vocabulary

FORMAT = 2
INDEX, DESCRIPTION = "bundle.json", "model.json"


class Bundle:
    """A trained detector with all that it needs. Any number of threads may share one."""

    def __init__(self, folder: Path, checksums: dict[str, str]) -> None:
        self.folder = folder
        self.id = hashlib.sha256(json.dumps(checksums, sort_keys=True).encode()).hexdigest()[:12]
        self.files = [folder / name for name in (INDEX, *checksums)]
        self.size_bytes = sum(file.stat().st_size for file in self.files)
        described = json.loads((folder / DESCRIPTION).read_bytes())
        self.method: Method = described["method"]
        self.spec = FeatureSpec.model_validate(described["space"])
        self.window: int = described["window"]
        self.normal_hours: float = described["normal_hours"]
        arrays = self._arrays("normal")
        self.normalizer = read_normalizer(self.spec, self.method, arrays)
        self.graph_state = GraphState.from_bytes((folder / "knowledge.bin").read_bytes())
        self.missions = [graph.mission for graph in self.graph_state.graphs]
        # Everything is read now, so that a running box does not mind the folder being replaced.
        self.reference = Reference.from_arrays(self._arrays("reference"))
        self.vocabulary = Vocabulary.from_arrays(self._arrays("vocabulary"))
        self.forward = CompiledModel(folder / "forward.xml")
        if "scale" in described:
            self.scale, self.context = Scale(**described["scale"]), arrays["context"]
        else:  # Format 1 kept the scores that `watch` fitted its scale to.
            self.scale = Scale.fit(arrays["scores"])
            self.context = np.zeros((len(self.missions), len(arrays["centre"])), np.float32)
        self.threshold: float = described.get("threshold") or self.scale.score(
            default_level(DEFAULT_RATE)
        )
        """On a new camera with default settings, an event starts above this overall score.
        Format 1 states a lower one of its own, which `watch` never used."""

    @classmethod
    def open(cls, folder: Path | str) -> Bundle:
        """Refuses a bundle that is incomplete, damaged or of a newer format."""
        folder = Path(folder)
        index = _read_index(folder)
        if index["format"] > FORMAT:
            raise KgwatchError(
                f"the bundle {folder} has format {index['format']}, and this kgwatch reads up to "
                f"format {FORMAT}: upgrade kgwatch"
            )
        checksums = index["checksums"]
        if damaged := list(_damaged(folder, checksums)):
            raise KgwatchError(f"the bundle {folder} is damaged: {', '.join(damaged)}")
        try:
            return cls(folder, checksums)
        except (ValueError, LookupError, RuntimeError) as error:
            raise KgwatchError(
                f"the bundle {folder} is not one that this kgwatch can read"
            ) from error

    @property
    def adapts_on_edge(self) -> bool:
        return self.method == "grounded"

    @cached_property
    def usual_features(self) -> np.ndarray:
        """The mean of the normal training video, for features that are not centred on it."""
        is_uncentred = isinstance(self.normalizer, VideoNormalizer)
        bank = self.reference.bank[: None if is_uncentred else 0]
        return bank.sum(0) / max(len(bank), 1)

    def require_video(self) -> None:
        if not self.spec.is_video:
            raise KgwatchError(
                f"the bundle {self.folder} was trained on precomputed features "
                f"({self.spec.name}), so it cannot look at video"
            )

    def encoder(self, threads: int | None = None) -> Encoder:
        self.require_video()
        encoder = Encoder(self.folder / "encoder", threads)
        self.spec.require_same(encoder.spec)
        encoder.load()
        return encoder

    @cached_property
    def shared_encoder(self) -> Encoder:
        return self.encoder()

    def _arrays(self, name: str) -> dict[str, np.ndarray]:
        with np.load(self.folder / f"{name}.npz") as arrays:
            return dict(arrays)


def _read_index(folder: Path) -> dict[str, Any]:
    try:
        index = json.loads((folder / INDEX).read_bytes())
        if index["format"] > FORMAT or DESCRIPTION in index["checksums"].keys():  # noqa: SIM118
            return index
    except OSError as error:
        raise KgwatchError(f"{folder} is not a bundle: its {INDEX} cannot be read") from error
    except ValueError, LookupError, TypeError, AttributeError:
        pass
    raise KgwatchError(f"the bundle {folder} is damaged: {INDEX} is not as it was written")


def _damaged(folder: Path, checksums: dict[str, str]) -> Iterable[str]:
    for name, checksum in checksums.items():
        try:
            if file_hash(folder / name) != checksum:
                yield f"{name} does not match its checksum"
        except OSError:
            yield f"{name} is missing"
