"""Examples on disk: no pickle, no absolute path, and the same bytes for the same data.

A team's features are larger than its memory, so a video's are read each time that they are used.
"""

import functools
import hashlib
import json
import os
import tempfile
import weakref
from collections.abc import Callable, Sequence
from dataclasses import asdict, fields
from pathlib import Path
from typing import IO, Any

import numpy as np

from kgwatch.data.dataset import Example, FeatureSequence, Video
from kgwatch.errors import KgwatchError
from kgwatch.files import atomic_folder, naming_a_full_disk, write_json
from kgwatch.progress import progress

_FORMAT = 1
_DTYPE = np.dtype("<f4")


class _StoredSequence(FeatureSequence):
    @classmethod
    def of(cls, read: Callable[[], np.ndarray], **others: Any) -> FeatureSequence:
        sequence = cls.__new__(cls)
        vars(sequence).update(others, _read=read)
        return sequence

    def __getattr__(self, name: str) -> np.ndarray:
        if name != "features":
            raise AttributeError(name)
        return vars(self)["_read"]()

    def __reduce__(self) -> tuple[Any, ...]:
        return FeatureSequence, tuple(getattr(self, field.name) for field in fields(self))


class _FeatureFile:
    """It stays open for as long as any sequence reads from it."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        weakref.finalize(self, file.close)

    def sequence(self, offset: int, shape: tuple[int, ...], **others: Any) -> FeatureSequence:
        return _StoredSequence.of(functools.partial(self._read, offset, shape), **others)

    def _read(self, offset: int, shape: tuple[int, ...]) -> np.ndarray:
        features = np.empty(shape, _DTYPE)
        if os.preadv(self._file.fileno(), [features.data], offset) != features.nbytes:
            raise KgwatchError("the prepared features are cut short; run `kgwatch prepare`")
        return features


class Spool(_FeatureFile):
    """A nameless file in `folder`, for features that are not in a store yet."""

    def __init__(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        super().__init__(tempfile.TemporaryFile(dir=folder))  # noqa: SIM115
        self._folder = folder

    def keep(self, sequence: FeatureSequence) -> FeatureSequence:
        others = dict(vars(sequence))
        features, offset = others.pop("features"), self._file.tell()
        with naming_a_full_disk(self._folder):
            self._file.write(features.astype(_DTYPE).tobytes())
            self._file.flush()
        return self.sequence(offset, features.shape, **others)


def save_examples(folder: Path, examples: Sequence[Example], spec: dict[str, Any]) -> None:
    sequences = [example.sequence for example in examples]
    records = [
        {
            "video": {key: value for key, value in asdict(example.video).items() if key != "path"},
            "samples": len(sequence.times),
            "frames": int(sequence.frames),
            "duration_s": float(sequence.duration_s),
            "gaps": sequence.gaps,
        }
        for example, sequence in zip(examples, sequences, strict=True)
    ]
    times = np.concatenate([sequence.times for sequence in sequences], dtype="<f8")
    shape, digest = (len(times), sequences[0].features.shape[1]), hashlib.sha256(times.tobytes())
    with atomic_folder(folder) as scratch:
        np.save(scratch / "times.npy", times)
        with (scratch / "features.npy").open("wb") as file:
            header = {"descr": _DTYPE.str, "fortran_order": False, "shape": shape}
            np.lib.format.write_array_header_1_0(file, header)
            for sequence in progress(sequences, "videos stored"):
                file.write(rows := sequence.features.astype(_DTYPE).tobytes())
                digest.update(rows)
        about = {"format": _FORMAT, "space": spec, "sha256": digest.hexdigest()}
        write_json(scratch / "index.json", about | {"examples": records})


def load_examples(folder: Path, root: Path = Path()) -> tuple[list[Example], dict[str, Any]]:
    """Each video's path is its name under `root`. Only a catalogue knows where its file is."""
    try:
        index = json.loads((folder / "index.json").read_bytes())
        if index["format"] != _FORMAT:
            raise ValueError(f"its format is {index['format']}, not {_FORMAT}")
        times, mapped = np.load(folder / "times.npy"), np.load(folder / "features.npy", "r")
        ends = np.cumsum([record["samples"] for record in index["examples"]]).tolist()
        if not len(times) == len(mapped) == ends[-1]:
            raise ValueError("its files do not belong together")
        features, examples = _FeatureFile((folder / "features.npy").open("rb")), []
        for record, end in zip(index["examples"], ends, strict=True):
            video, start = record["video"], end - record["samples"]
            intervals = tuple(map(tuple, video["intervals"]))
            sequence = features.sequence(
                mapped.offset + start * mapped.strides[0],
                mapped[start:end].shape,
                times=times[start:end],
                frames=record["frames"],
                duration_s=record["duration_s"],
                gaps=tuple(map(tuple, record["gaps"])),
            )
            video |= {"path": root / video["name"], "intervals": intervals}
            examples.append(Example(Video(**video), sequence))
        return examples, index["space"]
    except (OSError, ValueError, LookupError, TypeError, EOFError) as error:
        raise KgwatchError(
            f"cannot load the prepared data in {folder} ({error}); run `kgwatch prepare`"
        ) from None
