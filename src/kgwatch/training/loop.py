"""The training loop of both methods. Test videos are never looked at."""

import copy
import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np
import torch

from kgwatch.data.dataset import NORMAL, Example
from kgwatch.errors import KgwatchError
from kgwatch.graph.concepts import ConceptGraph
from kgwatch.graph.lexicon import EmbedText
from kgwatch.inference.feature_spec import FeatureSpec
from kgwatch.inference.graph_state import Layout
from kgwatch.inference.normalizer import FeatureNormalizer, Method
from kgwatch.inference.vocabulary import Vocabulary
from kgwatch.progress import progress
from kgwatch.training.networks.grounded import GroundedNetwork
from kgwatch.training.objectives.base import Objective, Videos
from kgwatch.training.objectives.grounded import (
    LEARNING_RATE,
    WEIGHT_DECAY,
    GroundedObjective,
    path_shares,
)
from kgwatch.training.objectives.paper import PaperObjective
from kgwatch.training.settings import TrainSettings
from kgwatch.training.trained import Trained
from kgwatch.training.words import WordModel

CHECKPOINTS = 10
_NOISE = 0.1  # on a few dozen validation clips, losses this close say nothing


def train(
    examples: Sequence[Example],
    graphs: Sequence[ConceptGraph],
    spec: FeatureSpec,
    text: EmbedText | None,
    method: Method,
    settings: TrainSettings,
    seed: int,
) -> Trained:
    """Keep the last checkpoint whose validation loss is about the least, or else the last."""
    training, validation = ([e for e in examples if e.video.split == s] for s in ("train", "val"))
    normal = [example.sequence for example in training if example.video.label == NORMAL]
    if len(normal) == len(training) and method == "grounded" and text:
        return from_words(graphs, spec, text, settings)
    if not normal:
        raise KgwatchError("training needs at least one Normal video in the training split")
    if len(normal) == len(training):
        raise KgwatchError(
            "there is no anomalous training video; only `method: grounded`, on video, can work "
            "from a mission's words alone"
        )
    missions, vocabulary = [graph.mission for graph in graphs], Vocabulary.embed(text, spec.width)
    words = WordModel.of(graphs, spec, text, vocabulary) if text and method != "paper" else None
    normalizer = words.normalizer if words else FeatureNormalizer.fit(spec, method, normal)
    videos = Videos.of(training, missions, normalizer)
    can_validate = len({example.video.label == NORMAL for example in validation}) == 2
    held_out = Videos.of(validation, missions, normalizer) if can_validate else None
    with _repeatable(seed):
        objective: Objective = (
            PaperObjective(graphs, videos, text, settings)
            if method == "paper"
            else GroundedObjective(graphs, videos, words, settings)
        )
        concepts, history, best_step = _fit(objective, held_out, seed, can_stay=bool(words))
    context = words.context if words else np.zeros((len(graphs), len(normalizer.centre)), "f4")
    parts = objective.network, normalizer, context, vocabulary, objective.settings
    return Trained(tuple(graphs), concepts, *parts, history, best_step)


def from_words(
    graphs: Sequence[ConceptGraph], spec: FeatureSpec, text: EmbedText, settings: TrainSettings
) -> Trained:
    """The `grounded` model before any training."""
    vocabulary = Vocabulary.embed(text, spec.width)
    words = WordModel.of(graphs, spec, text, vocabulary)
    network, concepts = GroundedNetwork(Layout(graphs)).eval(), words.paths * path_shares(graphs)
    used = settings.with_defaults(1, LEARNING_RATE, WEIGHT_DECAY).model_copy(update={"steps": 0})
    parts = network, words.normalizer, words.context, vocabulary, used
    return Trained(tuple(graphs), concepts, *parts, [], 0)


def take_step(objective: Objective, step: int, random: np.random.Generator) -> float:
    objective.network.train()
    objective.optimiser.zero_grad()
    loss = objective.loss(step, random)
    if not loss.isfinite():
        raise KgwatchError(f"training diverged at step {step}: lower train.learning_rate")
    loss.backward()
    objective.optimiser.step()
    objective.network.eval()
    return loss.item()


def _fit(
    objective: Objective, held_out: Videos | None, seed: int, can_stay: bool
) -> tuple[np.ndarray, list[dict[str, float]], int]:
    """With `can_stay`, the untrained model is a checkpoint too."""

    def checkpoint() -> tuple[np.ndarray, dict[str, torch.Tensor]]:
        return objective.finished_concepts().numpy(), copy.deepcopy(objective.network.state_dict())

    random, steps = np.random.default_rng(seed), objective.settings.steps
    objective.network.eval()
    (concepts, weights), best_step, least = checkpoint(), 0, math.inf
    if can_stay and held_out:
        least = objective.validation_loss(held_out)
    history: list[dict[str, float]] = []
    losses = []
    for step in progress(range(1, steps + 1), "steps trained"):
        losses.append(take_step(objective, step - 1, random))
        if step % max(1, steps // CHECKPOINTS) and step < steps:
            continue
        history.append({"step": step, "train_loss": float(np.mean(losses))})
        losses = []
        with torch.no_grad():
            if held_out:
                history[-1]["val_loss"] = objective.validation_loss(held_out)
            loss = history[-1].get("val_loss", least)
            least = min(least, loss)
            if loss <= least * (1 + _NOISE):
                (concepts, weights), best_step = checkpoint(), step
    objective.network.load_state_dict(weights)
    return concepts, history, best_step


@contextmanager
def _repeatable(seed: int) -> Iterator[None]:
    """One thread: sums then come in one order on any machine, and these tensors are small."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(seed)
            yield
    finally:
        torch.set_num_threads(threads)
