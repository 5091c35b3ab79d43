"""The training loop of both methods. Test videos are never looked at."""

import copy
import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np
import torch
from tqdm import trange

from kgwatch.data.dataset import NORMAL, Example
from kgwatch.errors import KgwatchError
from kgwatch.graph.concepts import ConceptGraph
from kgwatch.graph.lexicon import EmbedText
from kgwatch.inference.feature_spec import FeatureSpec
from kgwatch.inference.normalizer import FeatureNormalizer, Method
from kgwatch.inference.vocabulary import Vocabulary
from kgwatch.training.objectives.base import Objective, Videos
from kgwatch.training.objectives.grounded import GroundedObjective
from kgwatch.training.objectives.paper import PaperObjective
from kgwatch.training.settings import TrainSettings
from kgwatch.training.trained import Trained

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
    if not normal:
        raise KgwatchError("training needs at least one Normal video in the training split")
    has_anomalies = len(normal) < len(training)
    if not has_anomalies and (method == "paper" or text is None):
        raise KgwatchError(
            "there is no anomalous training video; only `method: grounded`, on video, can work "
            "from a mission's words alone"
        )
    missions = [graph.mission for graph in graphs]
    normalizer = FeatureNormalizer.fit(spec, method, normal)
    vocabulary = Vocabulary.embed(text, spec.width)
    videos = Videos.of(training, missions, normalizer)
    can_validate = len({example.video.label == NORMAL for example in validation}) == 2
    held_out = Videos.of(validation, missions, normalizer) if can_validate else None

    with _repeatable(seed):
        objective: Objective = (
            PaperObjective(graphs, videos, text, settings)
            if method == "paper"
            else GroundedObjective(graphs, videos, text, vocabulary, settings)
        )
        steps = objective.steps if has_anomalies else 0
        concepts, history, best_step = _fit(objective, steps, held_out, seed)
    return Trained(
        tuple(graphs),
        concepts,
        objective.network,
        normalizer,
        vocabulary,
        settings,
        history,
        best_step,
    )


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
    objective: Objective, steps: int, held_out: Videos | None, seed: int
) -> tuple[np.ndarray, list[dict[str, float]], int]:
    def checkpoint() -> tuple[np.ndarray, dict[str, torch.Tensor]]:
        return objective.finished_concepts().numpy(), copy.deepcopy(objective.network.state_dict())

    random = np.random.default_rng(seed)
    objective.network.eval()
    (concepts, weights), best_step, least = checkpoint(), 0, math.inf
    history: list[dict[str, float]] = []
    losses = []
    for step in trange(1, steps + 1, desc="training", delay=3, leave=False, disable=None):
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
