"""Creating, altering and pruning concepts, as far as the guard allows."""

import itertools
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from kgwatch.adaptation.evidence import MOST_EXAMPLES
from kgwatch.adaptation.guard import Guard
from kgwatch.adaptation.site import Site, joined
from kgwatch.adaptation.words import supported_phrases
from kgwatch.graph.concepts import concept_key
from kgwatch.inference.graph_state import GraphState, Trend
from kgwatch.inference.vocabulary import unit

type Examples = dict[tuple[str, str], np.ndarray]
"""Mean features, by event id and camera."""

BIASES = (0.0, -0.5, -1.0, -2.0)
"""Offered to the guard in turn, in standard deviations of the new path."""
_NEW_MISSION_DEPTH = 3
_ROUNDS = 5
_RIDGE = 0.3  # two rows of ordinary footage differ by about 1


class GraphEdit:
    """Each edit proposes graphs, and `state` moves on to the first that the guard lets through."""

    def __init__(self, site: Site, guard: Guard, state: GraphState) -> None:
        self.state = state
        self.done: list[str] = []
        self.declined: list[str] = []
        self.words: list[str] = []
        self.evidence: list[str] = []
        self._site, self._guard = site, guard

    def fit(self, mission: str, examples: Examples, confirmed: bool) -> Trend:
        """A trend that has no path yet."""
        rows = np.array(list(examples.values()), np.float32)
        shift = self._site.shifts(rows, [camera for _, camera in examples]).mean(0)
        vector = self._site.discriminant(shift)
        return Trend(mission, (), False, confirmed, tuple(examples), rows, vector)

    def create(self, trend: Trend, reason: str) -> None:
        """The path takes the place of those whose examples it recognises, and so alters them."""
        site, trends, top = self._site, self.state.trends, 0.0
        unconfirmed = [old for old in trends if not old.confirmed]
        replaced = [old for old in unconfirmed if site.recognises(trend.logits, old.examples)]
        if trend.confirmed:
            replaced += [old for old in trends if old.confirmed and old.mission == trend.mission]
        elif replaced:
            trend = replace(trend, mission=replaced[0].mission)
        for old in replaced if trend.confirmed else ():
            is_news = [not old.confirmed or source not in old.sources for source in trend.sources]
            if any(is_news) and np.median(old.logits(trend.examples[is_news])) > site.limit:
                trend = replace(trend, vector=old.vector)  # It works, so verdicts only name it.
        is_trained = trend.confirmed and trend.mission in site.bundle.missions
        if is_trained and site.recognises(site.trained_score, trend.examples):
            # The graph all but had them, so the path is only as strong as they need.
            top = min(0, 1 + (site.limit - np.median(trend.logits(trend.examples))) / site.sigma)
        trend = self._named(trend, replaced)
        # Only where room is needed does a path go for having seen nothing of late.
        idle = [t for t in unconfirmed if (t.logits(site.rows[site.is_recent]) <= site.limit).all()]
        step = site.sigma * np.eye(1, site.width + 1, site.width, np.float32)[0]
        candidates = (
            self._with(pruned, replace(trend, vector=trend.vector + float(top + b) * step))
            for pruned in (replaced, replaced + idle)
            for b in BIASES
        )
        if self._propose(candidates, trend.examples, [e for e, _ in trend.sources], reason):
            self.words += trend.path if trend.named else ()

    def prune(self, trend: Trend, reason: str) -> None:
        self._propose([self._with([trend])], trend.examples, [], reason)

    def quiet(self, rows: np.ndarray, targets: np.ndarray, ids: Iterable[str], reason: str) -> None:
        """Take the rows' logits down to `targets`, in whichever graph or trend is highest."""
        site, state = self._site, self.state
        confirmed = [trend.examples for trend in state.trends if trend.confirmed]
        incidents = np.vstack([self._guard.incidents, *confirmed])
        for _ in range(len(state.graphs) + len(state.trends) + _ROUNDS):
            trained = site.trained_logits(state, rows)
            excess = np.maximum(joined(trained, state.trends, rows) - targets, 0)
            if excess.max() < site.sigma / 4:
                break
            parts = np.column_stack([trained[:, 1:], *(t.logits(rows) for t in state.trends)])
            part = int(parts[excess.argmax()].argmax())
            state = _lowered(state, part, rows, excess, incidents, site)
        self._propose([state], rows, ids, reason)

    def _propose(
        self, candidates: Iterable[GraphState], rows: np.ndarray, ids: Iterable[str], reason: str
    ) -> bool:
        """`rows` are what the change is meant to move."""
        for candidate in candidates:
            if objection := self._guard.objection(self.state, candidate):
                continue
            if self._guard.repeats_rollback(self.state, candidate, rows):
                objection = "an operator rolled that back before"
                break
            self.state = candidate
            self.done.append(reason)
            self.evidence += ids
            return True
        self.declined.append(f"rejected ({reason}): {objection}")
        return False

    def _named(self, trend: Trend, replaced: Sequence[Trend]) -> Trend:
        """A path keeps its words while they are supported, or near-synonyms would swap daily."""
        graph = next((g for g in self._with(replaced).grown if g.mission == trend.mission), None)
        depth = len(graph.levels) if graph else _NEW_MISSION_DEPTH
        taken = {concept_key(name) for name in graph.concepts} if graph else set()
        shifts = self._site.shifts(trend.examples, [camera for _, camera in trend.sources])
        others = None if trend.confirmed else self._site.shifts(self._site.rows, self._site.cameras)
        phrases = supported_phrases(self._site.bundle.vocabulary, shifts, others)
        phrases = [phrase for phrase in phrases if concept_key(phrase) not in taken]
        for old in replaced:
            if len(old.path) == depth and set(old.path) <= set(phrases[: 2 * depth]):
                return replace(trend, path=old.path, named=True)
        named = len(phrases) >= depth
        numbered = (f"learned pattern {number}" for number in itertools.count(1))
        names = phrases if named else (name for name in numbered if name not in taken)
        return replace(trend, path=tuple(itertools.islice(names, depth)), named=named)

    def _with(self, pruned: Sequence[Trend], *created: Trend) -> GraphState:
        kept = [trend for trend in self.state.trends if trend not in pruned]
        return replace(self.state, trends=(*kept, *created))


def _lowered(
    state: GraphState,
    part: int,
    rows: np.ndarray,
    excess: np.ndarray,
    incidents: np.ndarray,
    site: Site,
) -> GraphState:
    """The shortest change to one graph (or, after those, one trend) that takes `excess` off the
    rows, and is orthogonal to known incidents, ordinary views and the concepts' own direction."""
    concepts, trends = state.concepts.copy(), list(state.trends)
    if (index := part - len(state.graphs)) < 0:
        own = concepts[state.layout.rows[part]]
        last = own[-len(state.graphs[part].levels[-1]) :]  # every path passes through one of these
    else:
        trends[index] = replace(trends[index], vector=trends[index].vector.copy())
        own = last = trends[index].vector[None]
    direction = own[:, :-1].mean(0)
    kept = incidents[np.argsort(-(incidents @ direction))[:MOST_EXAMPLES]]
    fixed = np.vstack([site.views, unit(direction), kept.sum(0) / max(len(kept), 1)])
    both = np.vstack([rows, kept, 10 * fixed]).astype(np.float64)
    gram = both @ both.T + _RIDGE * np.eye(len(both))
    step = np.linalg.solve(gram, np.pad(excess, (0, len(both) - len(rows)))) @ both
    # Unseen incidents share something with the rows, so the bias gives a little back.
    last -= np.append(step, -(site.normal @ step).std() / 2)
    return replace(state, concepts=concepts, trends=tuple(trends))
