"""The paper's adaptation, to the letter. It needs torch, so it runs in simulation only."""

import itertools
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from kgwatch.adaptation.changes import Update
from kgwatch.adaptation.segments import Memory
from kgwatch.adaptation.settings import AdaptSettings
from kgwatch.adaptation.words import WORDS, Words, nearest
from kgwatch.inference.bundle import Bundle
from kgwatch.inference.detector import Detector
from kgwatch.inference.graph_state import GraphState, causal_windows
from kgwatch.inference.reference import run_means
from kgwatch.training.encoders.text import PROMPT, TextEncoder
from kgwatch.training.objectives import paper as paper_objective
from kgwatch.training.trained import Trained


class TokenConcepts:
    """Each concept's token embeddings, which reach the graph through the frozen text tower."""

    def __init__(self, names: Sequence[str], text: TextEncoder) -> None:
        self._towers = text.towers
        self._table = self._towers.model.text_model.embeddings.token_embedding
        self._ids = self._towers.tokenize([PROMPT.format(name) for name in names])
        one, other = self._towers.tokenize([PROMPT.format("a"), PROMPT.format("the")])
        first = int((one != other).int().argmax())
        own_ids = self._towers.tokenizer([name.lower() for name in names], add_special_tokens=False)
        self._spans = [slice(first, first + len(ids)) for ids in own_ids.input_ids]
        self.values = [
            self._table(ids[span]).clone().requires_grad_()
            for ids, span in zip(self._ids, self._spans, strict=True)
        ]
        self.spread = float(self._table.weight.std())

    def vectors(self) -> Tensor:
        def substitute(_module: object, _ids: object, embedded: Tensor) -> Tensor:
            for row, (span, value) in enumerate(zip(self._spans, self.values, strict=True)):
                embedded[row, span] = value
            return embedded

        with self._table.register_forward_hook(substitute):
            return self._towers.embed_tokens(self._ids)

    def words(self, settings: AdaptSettings) -> list[list[str]]:
        """Each concept spelt with its tokens' nearest neighbours, then the second nearest, ..."""
        table, decode = self._table.weight.numpy(), self._towers.tokenizer.decode
        found = nearest(torch.cat(self.values).detach().numpy(), table, settings.metric, WORDS)
        ends = list(itertools.accumulate(len(value) for value in self.values))
        return [[decode(ids) for ids in own.T.tolist()] for own in np.split(found, ends[:-1])]


class VectorConcepts:
    """Without a text tower, a concept's vector stands in for its tokens."""

    def __init__(self, concepts: np.ndarray) -> None:
        self.values = [torch.tensor(row, requires_grad=True) for row in concepts]
        self.spread = float(concepts.std())

    def vectors(self) -> Tensor:
        return torch.stack(self.values)

    def words(self, settings: AdaptSettings) -> list[list[str]]:
        return [[] for _ in self.values]


class PaperAdapter:
    """Follows one line of updates. It has no guard, as published."""

    def __init__(
        self, bundle: Bundle, settings: AdaptSettings, trained: Trained, text: TextEncoder | None
    ) -> None:
        self._bundle, self._settings, self._network = bundle, settings, trained.network
        names = [name for graph in trained.graphs for name in graph.concepts]
        self._concepts = TokenConcepts(names, text) if text else VectorConcepts(trained.concepts)
        rate = trained.settings.model_copy(update={"learning_rate": settings.learning_rate})
        self._optimiser = paper_objective.optimiser(self._concepts.values, rate)
        self._means: list[float] = []
        self._distances = np.full(len(names), np.inf)
        self._rises = np.zeros(len(names), int)
        self._random = np.random.default_rng(0)
        self._created = itertools.count(1)

    def update(self, graph_state: GraphState, memory: Memory) -> Update:
        # The paper's data points are an even sample of the stream. N is one update's worth.
        clips = memory.usual[-max(1, self._settings.window // self._settings.lag) :]
        features = np.concatenate([clip.features for clip in clips]).astype(np.float32)
        lengths = np.array([len(clip.features) for clip in clips])
        detector = Detector(self._bundle, graph_state)
        scores = run_means(detector.score_features(features, lengths.tolist()).overall, lengths)
        self._means.append(float(scores.mean()))
        change = self._means[-1] - self._means[-1 - min(self._settings.lag, len(self._means) - 1)]
        count = round(max(0.0, -change) * len(clips))
        if not count:
            return Update(False, f"the mean score changed by {change:+.3f}", graph_state)

        is_top = np.isin(np.arange(len(clips)), np.argsort(-scores)[:count])
        distances = self._descend(graph_state, features, lengths, is_top)
        reason = f"the mean score fell by {-change:.3f}: the top {count} clips count as anomalies"
        return Update(True, reason, self._replace_diverging(graph_state, distances))

    def words(self, graph_state: GraphState) -> Words:
        found = iter(self._concepts.words(self._settings))
        return {g.mission: {name: next(found) for name in g.concepts} for g in graph_state.graphs}

    def _descend(
        self, graph_state: GraphState, features: np.ndarray, lengths: np.ndarray, is_top: np.ndarray
    ) -> np.ndarray:
        """One gradient step. Returns how far each concept's tokens moved."""
        values = self._concepts.values
        before = [value.detach().clone() for value in values]
        windows = torch.from_numpy(causal_windows(lengths.tolist(), self._network.window))
        edge_weights, anomalous = torch.from_numpy(graph_state.edge_weights), is_top.repeat(lengths)
        logits = self._network(
            torch.from_numpy(features), windows, self._concepts.vectors(), edge_weights
        )
        binary = functional.pad(logits[:, 1:].logsumexp(1, keepdim=True) - logits[:, :1], (1, 0))
        loss = paper_objective.balanced_cross_entropy(binary, torch.from_numpy(anomalous).long())
        self._optimiser.zero_grad()
        loss.backward(inputs=values)
        self._optimiser.step()
        return np.array([torch.dist(v, old).item() for v, old in zip(values, before, strict=True)])

    @torch.no_grad()
    def _replace_diverging(self, graph_state: GraphState, distances: np.ndarray) -> GraphState:
        """A node whose steps keep growing gives way to a random one, randomly wired."""
        self._rises = (self._rises + 1) * (distances > self._distances)
        diverging, graphs = self._rises >= self._settings.patience, list(graph_state.graphs)
        self._distances = np.where(diverging, np.inf, distances)
        for row in np.flatnonzero(diverging):
            mission = graph_state.layout.mission_of[row]
            graph = graphs[mission]
            name = graph.concepts[row - graph_state.layout.rows[mission].start]
            above, _, below = [(), *graph.levels, ()][graph.level_of(name) :][:3]
            new = f"random node {next(self._created)}"
            graphs[mission] = graph.replace(name, new, self._some(above), self._some(below))
            value = self._concepts.values[row]
            value.copy_(torch.tensor(self._random.normal(0, self._concepts.spread, value.shape)))
            self._optimiser.state.pop(value)
        return GraphState(tuple(graphs), self._concepts.vectors().numpy())

    def _some(self, level: Sequence[str]) -> list[str]:
        count = self._random.integers(1, len(level) + 1) if level else 0
        return [level[index] for index in self._random.permutation(len(level))[:count]]
