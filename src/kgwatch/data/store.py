"""Examples on disk: no pickle, no absolute path, and the same bytes for the same data."""

import json
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from kgwatch.data.dataset import Example, FeatureSequence, Video
from kgwatch.data.listing import FileFinder
from kgwatch.errors import KgwatchError
from kgwatch.files import atomic_folder, write_json

_FORMAT = 1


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
    with atomic_folder(folder) as scratch:
        write_json(scratch / "index.json", {"format": _FORMAT, "space": spec, "examples": records})
        np.save(scratch / "times.npy", np.concatenate([t.times for t in sequences], dtype="<f8"))
        np.save(
            scratch / "features.npy", np.concatenate([t.features for t in sequences], dtype="<f4")
        )


def load_examples(folder: Path, root: Path | None = None) -> tuple[list[Example], dict[str, Any]]:
    """Only with the data set's `root` (see `data_root`) do the videos' paths lead to files."""
    finder = FileFinder(root) if root else None
    try:
        index = json.loads((folder / "index.json").read_bytes())
        if index["format"] != _FORMAT:
            raise ValueError(f"its format is {index['format']}, not {_FORMAT}")
        times, features = np.load(folder / "times.npy"), np.load(folder / "features.npy")
        ends = np.cumsum([record["samples"] for record in index["examples"]])
        if not len(times) == len(features) == ends[-1]:
            raise ValueError("its files do not belong together")
        examples = []
        for record, end in zip(index["examples"], ends, strict=True):
            video, span = record["video"], slice(end - record["samples"], end)
            path = (finder and finder.find(video["name"])) or (root or Path()) / video["name"]
            video |= {"path": path, "intervals": tuple(map(tuple, video["intervals"]))}
            gaps = tuple(map(tuple, record["gaps"]))
            sequence = FeatureSequence(
                times[span], features[span], record["frames"], record["duration_s"], gaps
            )
            examples.append(Example(Video(**video), sequence))
        return examples, index["space"]
    except (OSError, ValueError, LookupError, TypeError, EOFError) as error:
        raise KgwatchError(
            f"cannot load the prepared data in {folder} ({error}); run `kgwatch prepare`"
        ) from None
