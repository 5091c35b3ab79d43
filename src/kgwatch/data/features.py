"""Precomputed features, which stand in for videos and their encoder."""

import hashlib
import itertools
from pathlib import Path

import numpy as np

from kgwatch.data.archives import read_arrays
from kgwatch.data.catalogue import Catalogue
from kgwatch.data.dataset import Example, FeatureSequence
from kgwatch.data.problems import refuse
from kgwatch.data.store import Spool
from kgwatch.data.ucf import FPS
from kgwatch.errors import KgwatchError
from kgwatch.progress import progress


def read_features(catalogue: Catalogue, spool: Spool | None = None) -> tuple[list[Example], str]:
    """The examples in the catalogue's order, and the name of the space that they all share."""
    sequences: dict[str, FeatureSequence] = {}
    first_of_spec: dict[tuple[str, int], Path] = {}
    problems = []
    by_path = progress(sorted(catalogue.videos, key=lambda video: video.path), "videos read")
    for path, videos in itertools.groupby(by_path, key=lambda video: video.path):
        names = [video.name for video in videos]
        try:
            if catalogue.packed_frames:
                spec, found = _read_packed(path, {n: catalogue.packed_frames[n] for n in names})
            else:
                spec, sequence = _read_single(path)
                found = dict.fromkeys(names, sequence)
        except KgwatchError as error:
            problems.append(str(error))
            continue
        sequences |= {name: spool.keep(one) if spool else one for name, one in found.items()}
        first_of_spec.setdefault((spec, found[names[0]].features.shape[1]), path)
    if len(first_of_spec) > 1:
        spaces = (f"{name}, {width} wide ({path})" for (name, width), path in first_of_spec.items())
        problems.append(f"the features come from different encoders: {'; '.join(spaces)}")
    refuse(problems, "the data")
    [(spec, _)] = first_of_spec
    return [Example(video, sequences[video.name]) for video in catalogue.videos], spec


def _read_single(path: Path) -> tuple[str, FeatureSequence]:
    arrays = read_arrays(path, ["features", "times", "encoder"], ["duration_s", "frames"])
    encoder = arrays.pop("encoder")
    if encoder.dtype.kind != "U" or encoder.size != 1 or not encoder.item():
        raise KgwatchError(f"{path}: encoder must be a text that names what made the features")
    for name, array in arrays.items():
        if array.dtype.kind not in "fiu":
            raise KgwatchError(f"{path}: {name} must hold numbers, not {array.dtype}")
    features, times = arrays["features"], arrays["times"].astype(np.float64)
    if features.ndim != 2 or not features.size or times.shape != features.shape[:1]:
        raise KgwatchError(
            f"{path}: features must be (samples, width) and times (samples,), "
            f"not {features.shape} and {times.shape}"
        )
    steps = np.diff(times)
    if not (np.isfinite(times).all() and times[0] >= 0 and (steps > 0).all()):
        raise KgwatchError(f"{path}: times must be seconds that rise from 0 or later")
    duration_s = arrays.get("duration_s", times[-1] + (steps[-1] if steps.size else 1))
    if duration_s.size != 1 or not times[-1] < duration_s < np.inf:
        raise KgwatchError(f"{path}: duration_s must be one number, past the last of the times")
    frames = arrays.get("frames", np.maximum(1, np.rint(duration_s * FPS)))
    if frames.size != 1 or not 1 <= frames < 2**31:
        raise KgwatchError(f"{path}: frames must be one positive number (are times in seconds?)")
    sequence = FeatureSequence(
        times, features.astype(np.float32), int(frames.item()), float(duration_s.item())
    )
    return encoder.item(), sequence


def _read_packed(
    path: Path, frame_counts: dict[str, int]
) -> tuple[str, dict[str, FeatureSequence]]:
    """Each video has equal segments, and a segment's sample stands at its first frame."""
    arrays = read_arrays(path, ["names", "codes", "scale"])
    names, codes, scale = arrays["names"], arrays["codes"], arrays["scale"]
    numeric = codes.dtype.kind in "fiu" and scale.dtype.kind == "f" and codes.size
    if not numeric or codes.ndim != 3 or codes.shape[::2] != names.shape + scale.shape:
        raise KgwatchError(
            f"{path}: expected names (videos,), codes (videos, segments, width) and scale "
            f"(width,), not {names.shape}, {codes.shape} and {scale.shape}"
        )
    scale = scale.astype(np.float32)
    segments = codes.shape[1]
    sequences = {}
    listed = {Path(name).name: name for name in frame_counts}
    for name, code in zip(map(str, names), codes, strict=True):
        if frames := frame_counts.get(name := listed.get(Path(name).name, "")):
            bounds = -(-np.arange(segments + 1) * frames // segments)
            filled = np.diff(bounds) > 0
            features = code[filled].astype(np.float32) * scale
            sequences[name] = FeatureSequence(
                bounds[:-1][filled] / FPS, features, frames, frames / FPS
            )
    # The scale is fitted along with the projection, so it tells one such set from another.
    return f"ucf-crime-packed-{hashlib.sha256(scale.tobytes()).hexdigest()[:8]}", sequences
