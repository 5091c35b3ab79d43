"""One update of a `grounded` graph: prune, learn verdicts, find a trend, quiet false alerts."""

import itertools
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from kgwatch.adaptation.changes import Rule, Update
from kgwatch.adaptation.evidence import LEAST_EXAMPLES, MOST_EXAMPLES, find_trend
from kgwatch.adaptation.guard import Guard
from kgwatch.adaptation.segments import Memory, Segment
from kgwatch.adaptation.settings import AdaptSettings, load_rule
from kgwatch.adaptation.site import LEAST_NORMAL, Site, joined, mean_rows, trained_logits
from kgwatch.adaptation.words import supported_phrases
from kgwatch.graph.concepts import MAX_WIDTH, concept_key
from kgwatch.inference.alerts import logit
from kgwatch.inference.bundle import Bundle
from kgwatch.inference.detector import overall_logit
from kgwatch.inference.graph_state import GraphState, Trend
from kgwatch.inference.ranking import auc
from kgwatch.inference.reference import evenly
from kgwatch.inference.vocabulary import unit

RECOGNISED = 0.9
"""A score recognises some examples if it ranks them above normal footage with this AUC."""
KNOWN = 0.95
SPANS = (0.5, 1)
HARM_GATE = 0.0
BIASES = (0.0, -0.5, -1.0, -2.0)
"""Offered to the guard in turn, in standard deviations of the new concept."""
MOST_TRENDS = 8
"""Of those that nobody has confirmed."""
_NEW_MISSION_DEPTH = 3
_MOST_DISMISSED = 16


def make_rule(bundle: Bundle, settings: AdaptSettings) -> Rule:
    return (load_rule(settings.rule) if settings.rule else Adapter)(bundle, settings)


class Adapter:
    """It keeps no state: the same graph and memory give the same update."""

    def __init__(self, bundle: Bundle, settings: AdaptSettings) -> None:
        self._bundle, self._settings = bundle, settings

    def update(self, graph_state: GraphState, memory: Memory) -> Update:
        site = Site(self._bundle, self._settings, graph_state, memory)
        if len(site.normal) < LEAST_NORMAL:
            reason = f"too little footage: {len(site.normal)} segments of the {LEAST_NORMAL} needed"
            return Update(False, reason, graph_state)
        edit = GraphEdit(site, self._settings, graph_state, memory)
        edit.prune()
        edit.learn_confirmed()
        edit.learn_unlabelled()
        edit.quiet_dismissed()
        return Update(
            edit.state is not graph_state,
            "; ".join(edit.done + edit.declined),
            edit.state,
            tuple(edit.words),
            tuple(dict.fromkeys(edit.evidence)),
            edit.questions(),
        )


class GraphEdit:
    """Each step proposes graphs, and `state` moves on to the first that the guard lets through."""

    def __init__(
        self, site: Site, settings: AdaptSettings, graph_state: GraphState, memory: Memory
    ) -> None:
        self.state = graph_state
        self.done: list[str] = []
        self.declined: list[str] = []
        self.words: list[str] = []
        self.evidence: list[str] = []
        self._site, self._settings, self._memory = site, settings, memory
        self._reviewed = {segment.id: segment for segment in memory.reviewed}
        self._confirmed = [segment for segment in memory.reviewed if segment.verdict]
        self._dismissed = [segment for segment in memory.reviewed if segment.verdict is False]
        self._is_dismissed = np.isin([m.id for m in site.moments], [s.id for s in self._dismissed])
        self._is_suspect = np.zeros(len(site.moments), bool)
        self._guard = Guard(site, mean_rows(self._confirmed, site.width), memory.undone)

    def prune(self) -> None:
        for trend in self.state.trends:
            verdicts = [self._reviewed[e].verdict for e, _ in trend.sources if e in self._reviewed]
            if trend.confirmed and not self._standing(trend):
                why = "its confirmations were taken back"
            elif not trend.confirmed and verdicts.count(False) > 2 * verdicts.count(True) + 2:
                why = "its examples were dismissed"
            elif not trend.confirmed and self._is_scene(trend):
                why = "it has become a camera's ordinary view"
            else:
                continue
            reason = f"pruned a path of {trend.mission}, as {why}"
            self._propose([self._with([trend])], trend.examples, [], reason)

    def learn_confirmed(self) -> None:
        """One path a mission, from the confirmed incidents that the trained graph misses."""
        site, missed = self._site, []
        logits = trained_logits(site.bundle, self.state, mean_rows(self._confirmed, site.width))
        for segment, own in zip(self._confirmed, logits, strict=True):
            alerts = segment.alerted or overall_logit(own[None]) > self._limit(segment)
            if not alerts or segment.mission != self.state.missions[own[1:].argmax()]:
                missed.append(segment)
        trends = {trend.mission: trend for trend in self.state.trends if trend.confirmed}
        for mission in dict.fromkeys([*trends, *(segment.mission for segment in missed)]):
            old = trends.get(mission)
            examples = self._standing(old) if old else {}
            examples |= {(s.id, s.camera): s.mean for s in missed if s.mission == mission}
            examples = dict(evenly(list(examples.items()), MOST_EXAMPLES))
            if examples and (not old or examples.keys() != set(old.sources)):
                reason = f"learned {mission} from {len(examples)} confirmed incidents"
                self._learn(self._trend(mission, examples, confirmed=True), reason)

    def learn_unlabelled(self) -> None:
        site, lag, rate = self._site, self._settings.lag, self._settings.error_rate
        tested = np.arange(len(site.moments))
        # What was rolled back must not hide another trend, so moments like its examples go.
        for before, after in self._memory.undone:
            for undone in (t for t in after.trends if t.sources not in _sources(before)):
                middle = np.mean([undone.logits(r).mean() for r in (undone.examples, site.normal)])
                tested = tested[undone.logits(site.rows[tested]) < middle]
        history = int(site.ages[tested].max(initial=0)) + 1
        spans = [s for s in (int(lag * f) for f in SPANS) if 0 < s < history] or [history // 2]
        if history < 2:
            return self.declined.append("there is no earlier footage to compare with yet")
        found = find_trend(
            site.points[tested],
            overall_logit(site.logits)[tested],
            site.ages[tested],
            site.cameras[tested],
            spans,
            round(2 / rate) - 1,
        )
        chosen = tested[found.examples][~self._is_dismissed[tested[found.examples]]]
        if found.p_value > rate or len(chosen) < LEAST_EXAMPLES:
            return self.declined.append(f"no evidence of a new trend (p = {found.p_value:.3f})")
        self._is_suspect[chosen] = True
        rise = site.logits[chosen].mean(0) - site.logits.mean(0)
        examples = {(site.moments[n].id, site.moments[n].camera): site.rows[n] for n in chosen}
        trend = self._trend(self.state.missions[rise[1:].argmax()], examples, confirmed=False)
        if doubt := self._doubt(trend, chosen):
            return self.declined.append(f"{len(chosen)} moments are of a new kind, but {doubt}")
        self._learn(trend, f"{len(chosen)} moments show a new trend (p = {found.p_value:.3f})")

    def quiet_dismissed(self) -> None:
        """Alter concepts by the least that takes dismissed samples below their camera's threshold,
        along a direction to which known incidents, and the concepts themselves, are blind."""
        site, state = self._site, self.state
        segments = [segment for segment in self._dismissed if segment.alerted][-_MOST_DISMISSED:]
        rows = np.vstack([site.normal[:0], *(segment.features for segment in segments)])
        limits = np.array([self._limit(s) for s in segments for _ in s.features])
        alerting = joined(trained_logits(site.bundle, state, rows), state.trends, rows) > limits
        if not alerting.any():
            return
        ids = np.array([s.id for s in segments for _ in s.features])[alerting]
        rows, targets = rows[alerting], limits[alerting] - site.sigma
        incidents = [self._guard.incidents, *(t.examples for t in state.trends if t.confirmed)]
        for _ in range(len(state.graphs) + len(state.trends) + 2):
            trained = trained_logits(site.bundle, state, rows)
            excess = np.maximum(joined(trained, state.trends, rows) - targets, 0)
            if excess.max() < site.sigma / 4:
                break
            parts = np.column_stack([trained[:, 1:], *(t.logits(rows) for t in state.trends)])
            part = int(parts[excess.argmax()].argmax())
            state = _lowered(state, part, rows, excess, np.vstack(incidents))
        self._propose([state], rows, ids.tolist(), f"quieted {len(set(ids))} dismissed alerts")

    def questions(self) -> tuple[str, ...]:
        """Recent moments that the trained graph does not alert on, likeliest incidents first."""
        site = self._site
        if not site.moments:
            return ()
        interest = site.interest(self.state.trends, self._is_dismissed) + self._is_suspect
        is_open = (site.ages < self._settings.lag) & (overall_logit(site.logits) <= site.limit)
        ids = (site.moments[n].id for n in np.argsort(-interest) if is_open[n])
        return tuple([e for e in ids if e not in self._reviewed][: self._settings.questions])

    def _doubt(self, trend: Trend, chosen: np.ndarray) -> str | None:
        site, trends = self._site, self.state.trends
        confirmed = [own for own in trends if own.confirmed]
        scores = joined(site.logits, confirmed, site.rows)
        if auc(scores, self._is_suspect) > KNOWN or any(
            np.isin([e for e, _ in trend.sources], [e for e, _ in own.sources]).mean() > 2 / 3
            for own in trends
        ):
            return "the graph already knows them"
        if np.unique(site.ages[chosen], return_counts=True)[1].max() >= len(chosen) / 2:
            return "they have not recurred over several days"
        if self._is_scene(trend):
            return "they fill a camera's whole day, so the scene has changed and not the threat"
        if site.bundle.vocabulary.phrases:
            harm = site.shifts(site.rows, site.cameras) @ site.harm
            if harm[chosen].mean() < HARM_GATE * harm.std():
                return "they look no more harmful than the rest, so only a verdict can teach them"
        return None

    def _learn(self, trend: Trend, reason: str) -> None:
        """The new path replaces those whose examples it recognises, and so alters them."""
        site, trends = self._site, self.state.trends
        replaced = [
            old
            for old in trends
            if (old.mission == trend.mission and trend.confirmed)
            if old.confirmed
        ] + [old for old in trends if not old.confirmed and self._recognises(trend, old.examples)]
        if replaced and not trend.confirmed:
            trend = replace(trend, mission=replaced[0].mission)
        trend = self._named(trend, replaced)
        # Only where room is needed does a path go for having seen nothing of late.
        recent = site.rows[site.ages < self._settings.lag]
        idle = [t for t in trends if not t.confirmed and (t.logits(recent) <= site.limit).all()]
        lower = np.eye(1, len(trend.vector), len(trend.vector) - 1, np.float32)[0] * site.sigma
        candidates = (
            self._with(pruned, replace(trend, vector=trend.vector + bias * lower))
            for pruned in (replaced, replaced + idle)
            for bias in BIASES
        )
        if self._propose(candidates, trend.examples, [e for e, _ in trend.sources], reason):
            self.words += trend.path if trend.named else ()

    def _propose(
        self, candidates: Iterable[GraphState], rows: np.ndarray, ids: list[str], reason: str
    ) -> bool:
        """`rows` are what the change is meant to move."""
        for candidate in candidates:
            if objection := _lack_of_room(candidate) or self._guard.objection(
                self.state, candidate
            ):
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

    def _trend(self, mission: str, examples: dict, confirmed: bool) -> Trend:
        """`examples` maps each one's id and camera to its mean features."""
        rows = np.array(list(examples.values()), np.float32)
        shift = self._site.shifts(rows, [camera for _, camera in examples]).mean(0)
        return Trend(
            mission, (), False, confirmed, tuple(examples), rows, self._site.concept(shift)
        )

    def _named(self, trend: Trend, replaced: Sequence[Trend]) -> Trend:
        """A concept keeps its name while that is supported, or near-synonyms would swap daily."""
        graph = next((g for g in self._with(replaced).grown if g.mission == trend.mission), None)
        depth = len(graph.levels) if graph else _NEW_MISSION_DEPTH
        taken = {concept_key(name) for name in graph.concepts} if graph else set()
        shifts = self._site.shifts(trend.examples, [camera for _, camera in trend.sources])
        phrases = supported_phrases(self._site.bundle.vocabulary, shifts)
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

    def _standing(self, trend: Trend) -> dict[tuple[str, str], np.ndarray]:
        """The examples whose confirmation stands. It does if the event has since been forgotten."""
        return {
            source: row
            for source, row in zip(trend.sources, trend.examples, strict=True)
            if not (now := self._reviewed.get(source[0]))
            or (now.verdict and now.mission == trend.mission)
        }

    def _recognises(self, trend: Trend, examples: np.ndarray) -> bool:
        rows = np.vstack([examples, self._site.normal])
        return auc(trend.logits(rows), np.arange(len(rows)) < len(examples)) > RECOGNISED

    def _is_scene(self, trend: Trend) -> bool:
        """Whether nine tenths of a camera's last day lie in the trend's top tenth of normal."""
        since_s, site = self._memory.now_s - self._settings.period_s, self._site
        today = [segment for segment in self._memory.usual if segment.time_s > since_s]
        high = np.quantile(trend.logits(site.normal), 0.9)
        is_high = trend.logits(mean_rows(today, site.width)) > high
        cameras = np.unique([segment.camera for segment in today], return_inverse=True)[1]
        return bool((np.bincount(cameras, is_high) > 0.9 * np.bincount(cameras).clip(4)).any())

    def _limit(self, segment: Segment) -> float:
        return self._site.limit if segment.threshold is None else float(logit(segment.threshold))


def _sources(state: GraphState) -> list[tuple]:
    return [trend.sources for trend in state.trends]


def _lack_of_room(state: GraphState) -> str | None:
    paths = [trend.mission for trend in state.trends]
    widths = [max(map(len, g.levels)) + paths.count(g.mission) for g in state.graphs]
    is_full = sum(not t.confirmed for t in state.trends) > MOST_TRENDS or max(widths) > MAX_WIDTH
    return "the graph has no room for another path" if is_full else None


def _lowered(
    state: GraphState, part: int, rows: np.ndarray, excess: np.ndarray, incidents: np.ndarray
) -> GraphState:
    """Take `excess` off the rows' logits in one part: a trained graph, or after those a trend."""
    concepts, trends = state.concepts.copy(), list(state.trends)
    if part < len(state.graphs):
        own = concepts[state.layout.rows[part]]
        last = own[-len(state.graphs[part].levels[-1]) :]  # every path passes through one of these
    else:
        trend = trends[part - len(state.graphs)]
        trends[part - len(state.graphs)] = trend = replace(trend, vector=trend.vector.copy())
        own = last = trend.vector[None]
    direction = own[:, :-1].mean(0)
    kept = incidents[np.argsort(-(incidents @ direction))[:MOST_EXAMPLES]]
    both = np.vstack([rows, kept, 10 * unit(direction)])
    gram = both @ both.T + 0.01 * np.square(rows).sum(1).mean() * np.eye(len(both))
    last[:, :-1] -= np.linalg.solve(gram, np.pad(excess, (0, len(kept) + 1))) @ both
    return replace(state, concepts=concepts, trends=tuple(trends))
