"""The benchmarks' data sets, read in a workspace whose encoder and embedding cache they share."""

import functools
import os
from dataclasses import replace
from pathlib import Path

from kgwatch.adaptation.settings import AdaptSettings
from kgwatch.data.catalogue import read_catalogue
from kgwatch.data.dataset import NORMAL, Example, Video
from kgwatch.data.features import read_features
from kgwatch.evaluation.simulation.box import Setup
from kgwatch.graph.concepts import ConceptGraph
from kgwatch.graph.offline import bundled_graph
from kgwatch.inference.encoder import Encoder
from kgwatch.inference.feature_spec import FeatureSpec, read_spec
from kgwatch.pipeline import paths
from kgwatch.pipeline.embedding_cache import embed_video
from kgwatch.pipeline.footage import embed_videos
from kgwatch.telemetry import switch_off_telemetry
from kgwatch.training.encoders.text import TextEncoder
from kgwatch.training.settings import TrainSettings
from rig.sampling import without_skipping


def graphs_of(missions: list[str]) -> list[ConceptGraph]:
    return [graph for graph in map(bundled_graph, missions) if graph]


class Footage:
    """`data` holds the sets of docs/results.md. The workspace has been run on cctv."""

    def __init__(self, workspace: Path, data: Path) -> None:
        switch_off_telemetry()
        self.data = data.resolve()
        os.chdir(workspace)
        self.setup = functools.cache(self._setup)

    def without_skipping(self, examples: list[Example]) -> list[Example]:
        """With both images encoded afresh at every sample."""
        encoder = Encoder(paths.ENCODER)
        encoder.sampling = without_skipping(encoder.sampling)
        videos = [example.video for example in examples]
        return [Example(v, embed_video(v.path, encoder, paths.cache("unskipped"))) for v in videos]

    def quiet(self) -> list[Example]:
        files = sorted((self.data / "quiet").glob("*.mp4"))
        videos = [Video(path.name, path, NORMAL, "test", path.name) for path in files]
        return embed_videos(videos, paths.ENCODER)

    def _setup(self, name: str, seed: int = 0) -> Setup:
        """Default settings, with the data's own classes as missions."""
        if seed:
            return replace(self.setup(name), seed=seed)
        catalogue = read_catalogue([self.data / name], for_testing=name in ("stores", "ucf-whole"))
        examples: list[Example]
        if catalogue.precomputed:
            examples, origin = read_features(catalogue)
            spec, text = (
                FeatureSpec.precomputed(origin, examples[0].sequence.features.shape[1]),
                None,
            )
        else:
            examples, spec = embed_videos(catalogue.videos, paths.ENCODER), read_spec(paths.ENCODER)
            text = TextEncoder(spec.name, None, paths.cache("text"))
        graphs = graphs_of(sorted({example.video.label for example in examples} - {NORMAL}))
        return Setup(examples, graphs, spec, text, "grounded", TrainSettings(), AdaptSettings(), 0)
