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
from kgwatch.inference.normalizer import FeatureNormalizer, Method
from kgwatch.inference.reference import Reference
from kgwatch.inference.runtime import CompiledModel
from kgwatch.inference.vocabulary import Vocabulary

FORMAT = 1
INDEX, DESCRIPTION = "bundle.json", "model.json"
GRADIENT_SAMPLES = 128


class Bundle:
    """A trained detector with all that it needs. Any number of threads may share one."""

    def __init__(self, folder: Path, checksums: dict[str, str]) -> None:
        self.folder = folder
        self.id = hashlib.sha256(json.dumps(checksums, sort_keys=True).encode()).hexdigest()[:12]
        self.size_bytes = sum((folder / name).stat().st_size for name in checksums)
        described = json.loads((folder / DESCRIPTION).read_bytes())
        self.method: Method = described["method"]
        self.spec = FeatureSpec.model_validate(described["space"])
        self.window: int = described["window"]
        self.threshold: float = described["threshold"]
        """A sample alerts when its overall score is above this."""
        self.false_alarm_share: float = described["false_alarm_share"]
        self.normal_hours: float = described["normal_hours"]
        arrays = self._arrays("normal")
        self.normal_scores = arrays["scores"]
        """The overall scores of the normal reference samples, on which the threshold rests."""
        self.normalizer = FeatureNormalizer(
            self.spec, self.method, arrays["centre"], arrays["scale"]
        )
        self.graph_state = GraphState.from_bytes((folder / "knowledge.bin").read_bytes())
        self.missions = [graph.mission for graph in self.graph_state.graphs]
        # Everything is read now, so that a running box does not mind the folder being replaced.
        self.reference = Reference.from_arrays(self._arrays("reference"))
        self.vocabulary = Vocabulary.from_arrays(self._arrays("vocabulary"))
        self.forward = CompiledModel(folder / "forward.xml")
        self._gradient = CompiledModel(folder / "gradient.xml") if self.adapts_on_edge else None

    @classmethod
    def open(cls, folder: Path | str) -> "Bundle":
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

    def gradient(
        self,
        features: np.ndarray,
        windows: np.ndarray,
        graph_state: GraphState,
        gradients: np.ndarray,
    ) -> np.ndarray:
        """The slope of sum(slopes * logits) in each concept, for up to `GRADIENT_SAMPLES` rows."""
        if self._gradient is None:
            raise KgwatchError(f"a `{self.method}` bundle holds no gradient")
        features, windows, gradients = (
            np.pad(rows, ((0, GRADIENT_SAMPLES - len(rows)), (0, 0)))
            for rows in (features, windows, gradients.astype(np.float32))
        )
        return self._gradient(
            features, windows, graph_state.concepts, graph_state.edge_weights, gradients
        )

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
    except (ValueError, LookupError, TypeError, AttributeError):
        pass
    raise KgwatchError(f"the bundle {folder} is damaged: {INDEX} is not as it was written")


def _damaged(folder: Path, checksums: dict[str, str]) -> Iterable[str]:
    for name, checksum in checksums.items():
        try:
            if file_hash(folder / name) != checksum:
                yield f"{name} does not match its checksum"
        except OSError:
            yield f"{name} is missing"
