"""Embeddings kept by video content and encoder identity, so that each video is encoded once."""

from pathlib import Path

import numpy as np

from kgwatch.data.dataset import FeatureSequence
from kgwatch.data.listing import content_hash
from kgwatch.errors import KgwatchError
from kgwatch.files import atomic_write
from kgwatch.inference.encoder import Encoder


def encode_video(path: Path, encoder: Encoder) -> FeatureSequence:
    with encoder.open(path) as reader:
        times, features = map(np.concatenate, zip(*encoder.embed_frames(reader), strict=True))
        return FeatureSequence(
            times, features, reader.frames, reader.duration_s, tuple(reader.gaps)
        )


def embed_video(path: Path, encoder: Encoder, cache: Path) -> FeatureSequence:
    try:
        entry = cache / f"{encoder.spec.id}-{encoder.precision}" / f"{content_hash(path)}.npz"
    except OSError as error:
        raise KgwatchError(f"{path} cannot be read: {error.strerror}") from error
    try:
        return _load(entry)
    except Exception:  # absent or damaged: each part of a zip file fails in its own way
        sequence = encode_video(path, encoder)
    with atomic_write(entry) as scratch:
        np.savez(scratch, **vars(sequence))
    return sequence


def _load(entry: Path) -> FeatureSequence:
    with np.load(entry) as kept:
        gaps = tuple((start, end) for start, end in kept["gaps"].tolist())
        frames, duration_s = int(kept["frames"]), float(kept["duration_s"])
        return FeatureSequence(kept["times"], kept["features"], frames, duration_s, gaps)
