"""Embeddings kept by video content and encoder identity, so that each video is encoded once."""

import zipfile
from pathlib import Path

import numpy as np

from kgwatch.data.dataset import Track
from kgwatch.encoders.runtime import Encoder
from kgwatch.errors import KgwatchError
from kgwatch.files import file_hash, whole_file


def encode_video(path: Path, encoder: Encoder) -> Track:
    with encoder.open(path) as reader:
        times, features = map(np.concatenate, zip(*encoder.embed_frames(reader), strict=True))
        return Track(times, features, reader.frames, reader.duration_s, tuple(reader.gaps))


def embed_video(path: Path, encoder: Encoder, cache: Path) -> Track:
    try:
        entry = cache / f"{encoder.space.id}-{encoder.precision}" / f"{file_hash(path)}.npz"
    except OSError as error:
        raise KgwatchError(f"{path} cannot be read: {error.strerror}") from error
    try:
        return _load(entry)
    except (OSError, EOFError, ValueError, KeyError, zipfile.BadZipFile):
        track = encode_video(path, encoder)
    with whole_file(entry) as scratch:
        np.savez(scratch, **vars(track))
    return track


def _load(entry: Path) -> Track:
    with np.load(entry) as kept:
        gaps = tuple((start, end) for start, end in kept["gaps"].tolist())
        frames, duration_s = int(kept["frames"]), float(kept["duration_s"])
        return Track(kept["times"], kept["features"], frames, duration_s, gaps)
