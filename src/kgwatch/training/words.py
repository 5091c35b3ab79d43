"""A detector from words alone: concepts as directions in the encoder's joint space."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from kgwatch.graph.concepts import ConceptGraph, concept_key
from kgwatch.graph.lexicon import EmbedText
from kgwatch.inference.feature_spec import FeatureSpec
from kgwatch.inference.normalizer import AGITATION_SCALE, EVERYDAY_SCALE, VideoNormalizer
from kgwatch.inference.threshold import Scale
from kgwatch.inference.vocabulary import TEMPERATURE, Vocabulary, unit

AGITATION_WEIGHT = 1.3
"""Logits for each standard deviation of agitation, on a path of concepts that all mean movement."""
CONTEXT_WEIGHT = 30.0

_MOVING = (
    "punch to the face",
    "street brawl",
    "flying kick",
    "crowd stampede",
    "two cars colliding",
    "car flipping over",
    "debris flying through the air",
    "chasing a fleeing victim",
    "smashing a car window",
    "grabbing cash and running",
    "stumbling and losing balance",
    "toppling backward",
)
_STILL = (
    "motionless body face down",
    "empty street",
    "man standing still",
    "parcel on a doorstep",
    "empty living room",
    "row of parked motorbikes",
    "unconscious patient",
    "kitchen counter with dishes",
    "thin smoke rising from equipment",
    "sleeping under a blanket",
)


@dataclass(frozen=True)
class WordModel:
    normalizer: VideoNormalizer
    paths: np.ndarray
    """For each concept, the direction and bias of a whole path that held only this concept."""
    context: np.ndarray
    """For each mission, the direction of the setting that its words describe."""

    @classmethod
    def of(
        cls,
        graphs: Sequence[ConceptGraph],
        spec: FeatureSpec,
        text: EmbedText,
        vocabulary: Vocabulary,
    ) -> WordModel:
        """A concept's logit is its similarity to the picture, against that of everyday phrases."""
        names = [name for graph in graphs for name in graph.concepts]
        phrases = unit(text([*names, *_MOVING, *_STILL]) - vocabulary.centre)
        concepts, moving, still = np.split(phrases, [len(names), -len(_STILL)])
        # What a mission asks for is not everyday, even if the lexicon says so.
        wanted = set(map(concept_key, names))
        is_wanted = np.array([concept_key(phrase) in wanted for phrase in vocabulary.phrases])
        everyday = vocabulary.vectors[~vocabulary.harmful & ~is_wanted]

        whitening = vocabulary.whitening(everyday)
        normalizer = VideoNormalizer.with_phrases(
            spec, (unit(everyday @ whitening) / TEMPERATURE).astype(np.float32)
        )
        scale = normalizer.scale[: spec.width]
        paths = np.column_stack(
            [
                unit(concepts @ whitening) / TEMPERATURE / scale,
                AGITATION_WEIGHT * _movement(concepts, moving, still) / AGITATION_SCALE,
                np.full(len(names), -1 / EVERYDAY_SCALE),
                np.zeros(len(names)),
            ]
        )
        ends = np.cumsum([len(graph.concepts) for graph in graphs])
        settings = unit(np.array([own.mean(0) for own in np.split(concepts, ends[:-1])]))
        context = CONTEXT_WEIGHT * (settings - settings.mean(0)) @ vocabulary.off_common() / scale
        return cls(normalizer, paths.astype("f4"), np.pad(context, ((0, 0), (0, 2))).astype("f4"))


def scale_of_words(missions: int) -> Scale:
    """The tail of normal footage under concepts that start from their words.

    Those are log-odds against everyday phrases on any camera, so it needs no footage. More missions
    give chance more tries, though not independent ones. docs/method.md says how it was measured.
    """
    return Scale.with_threshold(2.5 + math.log(missions) / 2, spread=0.4)


def _movement(concepts: np.ndarray, moving: np.ndarray, still: np.ndarray) -> np.ndarray:
    """From 0 to 1, how far each concept's words mean movement. Motion supports only those."""
    axis = moving.mean(0) - still.mean(0)
    return (2 * concepts @ axis / (moving @ axis).mean()).clip(0, 1)
