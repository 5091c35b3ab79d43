"""One update of a `grounded` graph: what to prune, to learn, to quiet and to ask about."""

from collections.abc import Sized

import numpy as np

from kgwatch.adaptation.changes import Rule, Update
from kgwatch.adaptation.evidence import LEAST_EXAMPLES, MOST_EXAMPLES, find_trend, standardise
from kgwatch.adaptation.graph_edit import Examples, GraphEdit
from kgwatch.adaptation.guard import Guard
from kgwatch.adaptation.segments import Memory, Segment
from kgwatch.adaptation.settings import AdaptSettings, load_rule
from kgwatch.adaptation.site import LEAST_NORMAL, Site, joined
from kgwatch.adaptation.words import LEAST_HARM, rising_phrases
from kgwatch.inference.bundle import Bundle
from kgwatch.inference.detector import overall_logit
from kgwatch.inference.graph_state import GraphState, Trend
from kgwatch.inference.ranking import auc
from kgwatch.inference.threshold import logit

KNOWN = 0.95
"""Examples that the graph ranks above the other moments with this AUC need no new path."""
DISMISSED_WEIGHT = 0.5
AGE_WEIGHT = 0.2
"""For each day that a moment has been passed over, in standard deviations of interest."""
MOST_TESTS = 2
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
        edit = GraphEdit(site, Guard(site), graph_state)
        prune(site, edit)
        learn_confirmed(site, edit)
        is_suspect = learn_unlabelled(site, edit)
        quiet_dismissed(site, edit)
        return Update(
            edit.state is not graph_state,
            "; ".join(edit.done + edit.declined),
            edit.state,
            tuple(edit.words),
            tuple(dict.fromkeys(edit.evidence)),
            questions(site, edit.state, is_suspect),
        )


def prune(site: Site, edit: GraphEdit) -> None:
    for trend in edit.state.trends:
        verdicts = [site.reviewed[e].verdict for e, _ in trend.sources if e in site.reviewed]
        if trend.confirmed and not _standing(site, trend):
            why = "its confirmations were taken back"
        elif not trend.confirmed and verdicts.count(False) > 2 * verdicts.count(True) + 2:
            why = "its examples were dismissed"
        elif not trend.confirmed and site.fills_a_camera(trend):
            why = "it has become a camera's ordinary view"
        else:
            continue
        edit.prune(trend, f"pruned a path of {trend.mission}, as {why}")


def learn_confirmed(site: Site, edit: GraphEdit) -> None:
    """One path a mission, from the confirmed incidents that the trained graph misses."""
    missed = [
        segment
        for segment, score in zip(
            site.confirmed, site.trained_score(site.means(site.confirmed)), strict=True
        )
        if segment.mission not in site.bundle.missions
        or not (segment.alerted or score > _limit(site, segment))
    ]
    trends = {trend.mission: trend for trend in edit.state.trends if trend.confirmed}
    for mission in dict.fromkeys([*trends, *(segment.mission for segment in missed)]):
        old = trends.get(mission)
        new = {(s.id, s.camera): s.mean for s in missed if s.mission == mission}
        earlier = (
            [(k, row) for k, row in _standing(site, old).items() if k not in new] if old else []
        )
        examples = dict([*earlier, *new.items()][-MOST_EXAMPLES:])
        if examples and (not old or examples.keys() != set(old.sources)):
            reason = f"learned {mission} from {_count(examples, 'confirmed incident')}"
            edit.create(edit.fit(mission, examples, confirmed=True), reason)


def learn_unlabelled(site: Site, edit: GraphEdit) -> np.ndarray:
    """Returns which moments are of a new kind, whether or not that was learned.

    One trend must not hide another, so the test is repeated without the moments that are like it.
    That leaves the error rate as it is, since only a finding leads to another test.
    """
    tested, is_suspect = np.arange(len(site.moments)), np.zeros(len(site.moments), bool)
    for before, after in site.memory.undone:
        for undone in after.trends:
            if undone.sources not in [trend.sources for trend in before.trends]:
                tested = _unlike(site, undone, tested)
    for attempt in range(MOST_TESTS):
        p, chosen = _test(site, tested)
        if p > site.settings.error_rate or len(chosen) < LEAST_EXAMPLES / 2:
            if not attempt:
                edit.declined.append(_nothing_found(site, tested, p))
            break
        is_example = np.isin(np.arange(len(is_suspect)), chosen)
        rise = site.logits[chosen].mean(0) - site.logits.mean(0)
        examples = {(site.moments[n].id, site.moments[n].camera): site.rows[n] for n in chosen}
        trend = edit.fit(edit.state.missions[rise[1:].argmax()], examples, confirmed=False)
        if doubt := _doubt(site, edit.state, trend, is_example):
            edit.declined.append(f"{len(chosen)} moments are of a new kind, but {doubt}")
        else:
            edit.create(trend, f"{len(chosen)} moments show a new trend (p = {p:.3f})")
        is_suspect |= is_example
        tested = _unlike(site, trend, tested)
    return is_suspect


def _test(site: Site, tested: np.ndarray) -> tuple[float, np.ndarray]:
    """The p-value of a trend among these moments, and its examples."""
    ages, lag = site.ages[tested], site.settings.lag
    if (history := int(ages.max(initial=0)) + 1) < 2:
        return 1.0, tested[:0]
    spans = [span for span in (lag // 2, lag) if 0 < span < history] or [history // 2]
    points, scores, cameras = site.points[tested], site.suspicion[tested], site.cameras[tested]
    p, found = find_trend(points, scores, ages, cameras, spans, site.settings.error_rate)
    return p, tested[found][~site.is_dismissed[tested[found]]]


def _nothing_found(site: Site, tested: np.ndarray, p: float) -> str:
    if not site.ages[tested].any():
        return "there is no earlier footage to compare with yet"
    if p <= site.settings.error_rate:
        return "what stands out has been dismissed"
    return f"nothing new stands out from chance (p = {p:.3f})"


def _unlike(site: Site, trend: Trend, moments: np.ndarray) -> np.ndarray:
    """Those of the moments that are nearer to normal than to a trend's examples."""
    middle = np.mean([trend.logits(rows).mean() for rows in (trend.examples, site.normal)])
    return moments[trend.logits(site.rows[moments]) < middle]


def quiet_dismissed(site: Site, edit: GraphEdit) -> None:
    alerts = [s for s in site.reviewed.values() if s.alerted and s.verdict is False]
    alerts, state = alerts[-_MOST_DISMISSED:], edit.state
    rows, limits = site.means(alerts), np.array([_limit(site, segment) for segment in alerts])
    # An event's peak lies a little above the mean of its segment.
    is_high = joined(site.trained_logits(state, rows), state.trends, rows) > limits - site.sigma / 2
    if ids := [segment.id for segment, high in zip(alerts, is_high, strict=True) if high]:
        reason = f"quieted {_count(ids, 'dismissed alert')}"
        edit.quiet(rows[is_high], limits[is_high] - site.sigma, ids, reason)


def questions(site: Site, state: GraphState, is_suspect: np.ndarray) -> tuple[str, ...]:
    """Recent moments that raised no alert: high in score, and unlike those that were dismissed."""
    if not site.moments:
        return ()
    new = [t for t in state.trends if not t.confirmed or t.mission not in site.bundle.missions]
    likeness = standardise(site.points @ site.points[site.is_dismissed].sum(0))
    interest = standardise(joined(site.logits, new, site.rows)) - DISMISSED_WEIGHT * likeness
    interest -= AGE_WEIGHT * site.ages
    is_open = site.is_recent & (overall_logit(site.logits) <= site.limit)
    ranked = (site.moments[n] for n in np.argsort(-interest - is_suspect) if is_open[n])
    ids = [moment.id for moment in ranked if not moment.alerted and moment.id not in site.reviewed]
    return tuple(ids[: site.settings.questions])


def _doubt(site: Site, state: GraphState, trend: Trend, is_example: np.ndarray) -> str | None:
    scores = joined(site.logits, [own for own in state.trends if own.confirmed], site.rows)
    shared = [len(set(trend.sources) & set(own.sources)) for own in state.trends]
    if auc(scores, is_example) > KNOWN or max(shared, default=0) > 2 / 3 * len(trend.sources):
        return "the graph already knows them"
    if np.unique(site.ages[is_example], return_counts=True)[1].max() >= is_example.sum() / 2:
        return "they have not recurred over several days"
    if site.fills_a_camera(trend):
        return "they fill a camera's whole day, so the scene has changed and not the threat"
    shift = site.shifts(site.rows[is_example], site.cameras[is_example]).mean(0)
    if rising_phrases(site.bundle.vocabulary, shift)[1] < LEAST_HARM:
        return "everyday phrases describe them best, so only a verdict can teach them"
    return None


def _standing(site: Site, trend: Trend) -> Examples:
    """The examples whose confirmation stands. It does if the event has since been forgotten."""
    return {
        source: row
        for source, row in zip(trend.sources, trend.examples, strict=True)
        if not (now := site.reviewed.get(source[0]))
        or (now.verdict and now.mission == trend.mission)
    }


def _limit(site: Site, segment: Segment) -> float:
    return site.limit if segment.threshold is None else float(logit(segment.threshold))


def _count(items: Sized, noun: str) -> str:
    return f"{len(items)} {noun}{'s' * (len(items) != 1)}"
