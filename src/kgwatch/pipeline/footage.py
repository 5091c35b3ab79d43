"""From the user's data to checked examples: embeddings of videos, or precomputed features."""

import contextlib
import ctypes.util
import functools
import logging
import threading
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from kgwatch.data.catalogue import Catalogue, read_catalogue
from kgwatch.data.checks import check_examples, class_rows
from kgwatch.data.data_docs import DataDocs
from kgwatch.data.dataset import Example, FeatureSequence, Video
from kgwatch.data.duplicates import join_near_duplicates
from kgwatch.data.features import read_features
from kgwatch.data.problems import first_lines, refuse
from kgwatch.data.store import Spool
from kgwatch.errors import KgwatchError
from kgwatch.files import file_hash, write_json
from kgwatch.inference.encoder import Encoder
from kgwatch.inference.feature_spec import FeatureSpec, read_spec
from kgwatch.pipeline import paths
from kgwatch.pipeline.cluster import map_over
from kgwatch.pipeline.embedding_cache import embed_video
from kgwatch.pipeline.params import Params
from kgwatch.training.encoders.text import TextEncoder
from kgwatch.video.sampler import Sampling
from kgwatch.video.synthetic import draw_dataset

log = logging.getLogger(__name__)
_loading = threading.Lock()


@dataclass(frozen=True)
class _Job:
    """All that a worker needs to encode a video. It has another current folder."""

    encoder: Path
    spec: FeatureSpec
    """A worker outlives the encoder that a folder holds, so the folder alone does not name it."""
    checkpoint: Path | None
    cache: Path


def data_sources(params: Params, redraw: bool = False) -> Sequence[Path]:
    """The user's data, or else the synthetic set. That is drawn anew, not versioned."""
    if params.data is None and (redraw or not paths.SYNTHETIC.exists()):
        log.info("  drawing synthetic video into %s/", paths.SYNTHETIC)
        draw_dataset(paths.SYNTHETIC)
    return params.data or [paths.SYNTHETIC]


def with_files(examples: Sequence[Example], params: Params) -> list[Example]:
    """Prepared examples, with paths that lead to their videos on this machine."""
    videos = read_catalogue(data_sources(params), params.missions).videos
    files = {video.name: video.path for video in videos}
    return [
        replace(one, video=replace(one.video, path=files.get(one.video.name, one.video.path)))
        for one in examples
    ]


def read_examples(
    catalogue: Catalogue, encoder: Path, docs: DataDocs, params: Params | None = None
) -> tuple[list[Example], FeatureSpec]:
    """`encoder` is a built encoder's folder. Precomputed features make no use of it."""
    if catalogue.precomputed:
        examples, name = read_features(catalogue, Spool(paths.cache("spool")))
        spec = FeatureSpec.precomputed(name, examples[0].sequence.features.shape[1])
    else:
        examples, spec = embed_videos(catalogue.videos, encoder, params), read_spec(encoder)
    examples, notes = check_examples(catalogue, examples, docs)
    tell(notes)
    return examples, spec


def keep_near_duplicates_together(
    catalogue: Catalogue, examples: Sequence[Example], docs: DataDocs, params: Params
) -> list[Example]:
    spec = read_spec(paths.ENCODER)
    scenes = {one.video.name: spec.split(one.sequence.features.mean(axis=0))[1] for one in examples}
    videos, notes = join_near_duplicates(catalogue, scenes)
    tell(notes)
    docs.note(notes)
    docs.classes = class_rows(replace(catalogue, videos=videos))
    pairs = list(zip(examples, videos, strict=True))
    # A GPU may have encoded them for training, which the other splits do not allow.
    moved = [video for one, video in pairs if one.video.split == "train" != video.split]
    again = {one.video.name: one.sequence for one in embed_videos(moved, paths.ENCODER, params)}
    return [
        Example(
            replace(one.video, split=video.split, group=video.group),
            again.get(video.name, one.sequence),
        )
        for one, video in pairs
    ]


def embed_videos(
    videos: Sequence[Video], encoder: Path, params: Params | None = None
) -> list[Example]:
    """Videos that fail are listed together, and the others stay cached for the next try."""
    checkpoint = params.checkpoint.resolve() if params and params.checkpoint else None
    job = _Job(encoder.resolve(), read_spec(encoder), checkpoint, paths.cache("embeddings"))
    embedded = map_over(
        functools.partial(_embed, job),
        [replace(video, path=video.path.absolute()) for video in videos],
        params.cluster if params else None,
        unit="videos encoded",
        thread_safe=True,
    )
    spool = Spool(paths.cache("spool"))
    sequences = [one if isinstance(one, str) else spool.keep(one) for one in embedded]
    refuse([problem for problem in sequences if isinstance(problem, str)], "the data")
    pairs = zip(videos, sequences, strict=True)
    return [
        Example(video, sequence)
        for video, sequence in pairs
        if isinstance(sequence, FeatureSequence)
    ]


def tell(notes: Iterable[str]) -> None:
    for note in first_lines(list(notes)):
        log.warning("  note: %s", note)


def _embed(job: _Job, video: Video) -> FeatureSequence | str:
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
        job.spec.require_same(encoder.spec)
        return encoder
    if ctypes.util.find_library("cuda"):  # cheaper to ask than torch
        import torch

        from kgwatch.training.encoders.cuda import TorchEncoder

        if torch.cuda.is_available():
            return TorchEncoder(job.encoder, job.checkpoint)
    return _load(job, False)


_RECIPE = paths.ENCODER / "recipe.json"


def keep_encoder(params: Params) -> None:
    """Build the workspace's encoder, unless the one that it has is whole and of this recipe."""
    local = [params.checkpoint] if params.checkpoint else sorted(Path(params.encoder).glob("*"))
    model = [params.encoder, *(file_hash(path) for path in local if path.is_file())]

    def recipe() -> dict[str, object]:
        built = sorted(path for path in paths.ENCODER.iterdir() if path != _RECIPE)
        checksums = {path.name: file_hash(path) for path in built}
        return {"model": model, "sampling": Sampling().model_dump_json(), "checksums": checksums}

    with contextlib.suppress(OSError, ValueError):
        if paths.read_json(_RECIPE) == recipe():
            return

    from kgwatch.training.encoders.quantize import build_encoder

    log.info("  making an int8 encoder of %s", params.encoder)
    checkpoint = params.checkpoint and params.checkpoint.resolve()
    build_encoder(TextEncoder(params.encoder, checkpoint, paths.cache("text")), paths.ENCODER)
    write_json(_RECIPE, recipe())
