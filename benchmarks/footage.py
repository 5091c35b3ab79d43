"""The benchmarks' data sets, read in a workspace whose encoder and embedding cache they share."""

import functools
import os
from dataclasses import replace
from pathlib import Path

from kgwatch import workspace as at
from kgwatch.adaptation.settings import AdaptSettings
from kgwatch.data.catalogue import read_catalogue
from kgwatch.data.dataset import NORMAL, Example
from kgwatch.data.features import read_features
from kgwatch.encoders.cache import embed_video
from kgwatch.encoders.runtime import Encoder
from kgwatch.encoders.space import Space, read_space
from kgwatch.encoders.text import TextEncoder
from kgwatch.experiments.deployment import Setup
from kgwatch.graph.bundled import bundled_graph
from kgwatch.graph.concepts import ConceptGraph
from kgwatch.model.settings import TrainSettings
from kgwatch.stages.footage import embed_videos
from kgwatch.telemetry import switch_off_telemetry


def graphs_of(missions: list[str]) -> list[ConceptGraph]:
    return [graph for graph in map(bundled_graph, missions) if graph]


class Footage:
    """`data` holds cctv, stores, ucf-whole and ucf-i3d. The workspace has been run on cctv."""

    def __init__(self, workspace: Path, data: Path) -> None:
        switch_off_telemetry()
        self.data = data.resolve()
        os.chdir(workspace)
        self.setup = functools.cache(self._setup)

    def without_skipping(self, name: str) -> list[Example]:
        """A data set with both views encoded afresh at every sample."""
        encoder = Encoder(at.ENCODER)
        always = {"crop_ticks": (0, 0), "scene_ticks": (0, 0), "changed_cells": 0}
        encoder.sampling = encoder.sampling.model_copy(update=always)
        videos = [example.video for example in self.setup(name).examples]
        return [Example(v, embed_video(v.path, encoder, at.cache("unskipped"))) for v in videos]

    def _setup(self, name: str, seed: int = 0) -> Setup:
        """Default settings, with the data's own classes as missions."""
        if seed:
            return replace(self.setup(name), seed=seed)
        catalogue = read_catalogue(self.data / name, for_testing=name in ("stores", "ucf-whole"))
        examples: list[Example]
        if catalogue.precomputed:
            examples, origin = read_features(catalogue)
            space, text = Space.precomputed(origin, examples[0].track.features.shape[1]), None
        else:
            examples, space = embed_videos(catalogue.videos, at.ENCODER), read_space(at.ENCODER)
            text = TextEncoder(space.name, None, at.cache("text"))
        graphs = graphs_of(sorted({example.video.label for example in examples} - {NORMAL}))
        return Setup(examples, graphs, space, text, "grounded", TrainSettings(), AdaptSettings(), 0)
