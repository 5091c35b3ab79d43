"""From the user's data to checked examples: embeddings of videos, or precomputed features."""

import ctypes.util
import functools
import logging
import threading
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from kgwatch import workspace as at
from kgwatch.data.catalogue import Catalogue
from kgwatch.data.checks import check_examples
from kgwatch.data.dataset import Example, Track, Video
from kgwatch.data.features import read_features
from kgwatch.data.problems import refuse
from kgwatch.encoders.cache import embed_video
from kgwatch.encoders.runtime import Encoder
from kgwatch.encoders.space import Space, read_space
from kgwatch.errors import KgwatchError
from kgwatch.params import Params
from kgwatch.stages.cluster import map_over
from kgwatch.video.synthetic import draw_dataset

log = logging.getLogger(__name__)
_loading = threading.Lock()


@dataclass(frozen=True)
class _Job:
    """All that a worker needs to encode a video. It has another current folder."""

    encoder: Path
    space: Space
    """A worker outlives the encoder that a folder holds, so the folder alone does not name it."""
    checkpoint: Path | None
    cache: Path


def data_path(params: Params, redraw: bool = False) -> Path:
    """The user's data, or else the synthetic set. That is drawn anew, not versioned."""
    if params.data is None and (redraw or not at.SYNTHETIC.exists()):
        log.info("  drawing synthetic video into %s/", at.SYNTHETIC)
        draw_dataset(at.SYNTHETIC)
    return params.data or at.SYNTHETIC


def read_examples(
    catalogue: Catalogue, encoder: Path, docs: Path, params: Params | None = None
) -> tuple[list[Example], Space]:
    """`encoder` is a built encoder's folder. Precomputed features make no use of it."""
    if catalogue.precomputed:
        examples, name = read_features(catalogue)
        space = Space.precomputed(name, examples[0].track.features.shape[1])
    else:
        examples, space = embed_videos(catalogue.videos, encoder, params), read_space(encoder)
    examples, notes = check_examples(catalogue, examples, docs)
    tell(notes)
    return examples, space


def embed_videos(
    videos: Sequence[Video], encoder: Path, params: Params | None = None
) -> list[Example]:
    """Videos that fail are listed together, and the others stay cached for the next try."""
    checkpoint = params.checkpoint.resolve() if params and params.checkpoint else None
    job = _Job(encoder.resolve(), read_space(encoder), checkpoint, at.cache("embeddings"))
    tracks = map_over(
        functools.partial(_embed, job),
        [replace(video, path=video.path.resolve()) for video in videos],
        params.cluster if params else None,
        unit="video",
        thread_safe=True,
    )
    refuse([problem for problem in tracks if isinstance(problem, str)], "the data")
    pairs = zip(videos, tracks, strict=True)
    return [Example(video, track) for video, track in pairs if isinstance(track, Track)]


def tell(notes: Iterable[str]) -> None:
    for note in notes:
        log.warning("  note: %s", note)


def _embed(job: _Job, video: Video) -> Track | str:
    with _loading:
        encoder = _load(job, video.split == "train")
    try:
        return embed_video(video.path, encoder, job.cache)
    except KgwatchError as error:
        return str(error)


@functools.lru_cache(maxsize=2)
def _load(job: _Job, for_training: bool) -> Encoder:
    """A GPU may encode training videos. Thresholds and figures need the encoder that ships."""
    if not for_training:
        encoder = Encoder(job.encoder)
        job.space.require_same(encoder.space)
        return encoder
    if ctypes.util.find_library("cuda"):  # cheaper to ask than torch
        import torch

        from kgwatch.encoders.cuda import TorchEncoder

        if torch.cuda.is_available():
            return TorchEncoder(job.encoder, job.checkpoint)
    return _load(job, False)
