"""A bundle from the names of missions, with no workspace and no footage."""

import logging
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from kgwatch.data.dataset import NORMAL, Example, Video
from kgwatch.data.labels import label_key
from kgwatch.data.problems import refuse
from kgwatch.errors import KgwatchError
from kgwatch.graph.concepts import check_mission, quoted
from kgwatch.graph.generate import generate_graph, graph_in_words
from kgwatch.graph.settings import GraphSettings
from kgwatch.inference.bundle import INDEX, Bundle
from kgwatch.inference.encoder import Encoder
from kgwatch.inference.scoring import noting, videos_at
from kgwatch.pipeline.embedding_cache import encode_video
from kgwatch.progress import progress
from kgwatch.training.encoders.quantize import build_encoder
from kgwatch.training.encoders.text import DEFAULT_ENCODER, TextEncoder
from kgwatch.training.loop import from_words
from kgwatch.training.package import package
from kgwatch.training.settings import TrainSettings

log = logging.getLogger(__name__)


def build_bundle(
    missions: Sequence[str],
    folder: Path,
    normal: Sequence[Path] = (),
    graphs: Path | None = None,
    encoder: str | None = None,
) -> Bundle:
    """`normal` holds ordinary footage, which sets the threshold and is the guard's reference."""
    folder = folder.resolve()
    _check_missions(missions)
    _check_replaceable(folder)
    problems: list[str] = []
    videos = [video for path in normal for video in videos_at(path, problems)]
    refuse(problems, "the normal footage")
    name = encoder or DEFAULT_ENCODER
    with tempfile.TemporaryDirectory() as temporary:
        scratch = Path(temporary)
        text, settings = TextEncoder(name, None, scratch), GraphSettings(folder=graphs)
        generated = [generate_graph(mission, settings, text, scratch) for mission in missions]
        log.info("%s", "\n".join(["Concepts, by level:", *map(graph_in_words, generated)]))
        log.info("Making an int8 encoder of %s", name)
        spec = build_encoder(text, scratch / "encoder")
        trained = from_words([own.graph for own in generated], spec, text, TrainSettings())
        package(trained, _normal_examples(videos, scratch / "encoder"), scratch / "encoder", folder)
    return Bundle.open(folder)


def _check_missions(missions: Sequence[str]) -> None:
    seen = {label_key(NORMAL): NORMAL}
    for mission in missions:
        check_mission(mission)
        if other := seen.get(label_key(mission)):
            raise KgwatchError(f"the mission {quoted(mission)} is the same as {quoted(other)}")
        seen[label_key(mission)] = mission


def _check_replaceable(folder: Path) -> None:
    """Only an earlier bundle is replaced, and only if nothing has been put into it."""
    if not folder.exists() or (folder.is_dir() and not any(folder.iterdir())):
        return
    own = Bundle.open(folder).files if (folder / INDEX).is_file() else []
    if not own or any(path.is_file() and path not in own for path in folder.rglob("*")):
        raise KgwatchError(f"{folder} holds more than a bundle: name a new folder")


def _normal_examples(videos: Sequence[Path], encoder_folder: Path) -> list[Example]:
    """Nothing is trained, so each video can serve both as training and as validation footage."""
    encoder, examples = Encoder(encoder_folder), []
    problems: list[str] = []
    for path in progress(videos, "videos encoded"):
        with noting(problems):
            video = Video(str(path), path, NORMAL, "val", str(path))
            sequence = encode_video(path, encoder)
            examples += [Example(video, sequence), Example(replace(video, split="train"), sequence)]
    refuse(problems, "the normal footage")
    return examples
