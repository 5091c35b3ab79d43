"""One update of a `grounded` graph: evidence, a candidate, and the guard's verdict."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from kgwatch.adaptation.changes import Update, changes_between
from kgwatch.adaptation.contrast import Trend, find_trend
from kgwatch.adaptation.correction import correct
from kgwatch.adaptation.graph_edit import GraphEdit
from kgwatch.adaptation.guard import OLD_CLASS_LOSS, Guard
from kgwatch.adaptation.monitor import Window
from kgwatch.adaptation.probe import Probe
from kgwatch.adaptation.segments import Segment
from kgwatch.adaptation.settings import AdaptSettings
from kgwatch.inference.bundle import Bundle
from kgwatch.inference.detector import overall_logit
from kgwatch.inference.graph_state import GraphState
from kgwatch.inference.vocabulary import AGITATION

LEAST_CLIPS = 16
LEAST_EVIDENCE, LEAST_HARM_EVIDENCE = 3.0, 1.5
FIRM_EVIDENCE, FADED_EVIDENCE = 4.5, 2.2
"""Chance reaches the least evidence now and then in a year of updates. So a change on less than
firm evidence is provisional, and is withdrawn when the evidence fades."""
LEAST_CONFIRMED = 3
"""This many confirmed events are evidence enough."""
MOST_ANOMALOUS = 0.8
"""When more than this of the footage, or of one camera's, has changed, the scene has."""
LEVELS = (0.0, -0.5, -1.0, -2.0)
"""How loud a new path may be, tried in turn: standard deviations from the trained paths."""


class Proposal(NamedTuple):
    candidate: GraphState
    reason: str
    words: tuple[str, ...] = ()


class Adapter:
    """It keeps no state: the same graph and segments give the same update."""

    def __init__(self, bundle: Bundle, settings: AdaptSettings) -> None:
        self._bundle = bundle
        self._settings = settings

    def update(
        self,
        graph_state: GraphState,
        segments: Sequence[Segment],
        vetoed: Sequence[tuple[GraphState, GraphState]],
        now: float,
    ) -> Update:
        """`vetoed` holds the graphs before and after each change that an operator undid."""
        window = Window.of(segments, self._bundle.reference.bank, self._settings, now)
        if (clips := window.latest.sum()) < LEAST_CLIPS:
            reason = f"too little footage: {clips} different clips of the {LEAST_CLIPS} needed"
            return Update(False, reason, graph_state, 0)

        probe, rows, dismissed = Probe(self._bundle), window.rows, window.dismissed
        own = overall_logit(probe.mean_features(self._bundle.graph_state, rows))
        trend = find_trend(window, own, *self._harm(rows))
        probe.flops += trend.flops
        guard = Guard(probe, vetoed)
        is_confirmed = window.confirmed.sum() >= LEAST_CONFIRMED
        doubt = None if is_confirmed else self._doubt(trend, window)
        if not doubt and guard.repeats_rollback(rows[trend.members], rows[~trend.members]):
            doubt = "this trend was learned before and rolled back"
        corrected = correct(probe, graph_state, rows[dismissed])
        if corrected and guard.repeats_correction(rows[dismissed]):
            corrected = None

        proposals: list[Proposal] = []
        if not doubt:
            edit = GraphEdit(probe, corrected or graph_state, rows, trend)
            is_firm = is_confirmed or trend.excess.evidence >= FIRM_EVIDENCE
            if edit.is_known() and not (is_firm and graph_state.fallback):
                doubt = "the graph already knows the current trend"
            else:
                proposals += _learning(edit, trend, graph_state, is_firm)
        elif _has_faded(trend) and (earlier := guard.fallback(graph_state)):
            reason = "a provisional change is withdrawn: its evidence did not hold up"
            proposals.append(Proposal(earlier, reason))
        if corrected:
            proposals.append(Proposal(corrected, "concepts moved away from dismissed events"))

        for candidate, reason, words in proposals:
            normal_scores = guard.normal_scores(candidate)
            if (loss := guard.old_class_loss(candidate, normal_scores)) <= OLD_CLASS_LOSS:
                changes = changes_between(graph_state, candidate)
                return Update(True, reason, candidate, probe.flops, changes, words, normal_scores)
            doubt = f"rejected: the trained classes would lose {loss:.3f} of AUC on held-out video"
        return Update(False, str(doubt), graph_state, probe.flops)

    def _harm(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """How harmful each row looks to the lexicon and by its motion. Zero without words."""
        if not self._bundle.spec.is_video:
            return np.zeros(len(rows)), np.zeros(len(rows))
        appearance, motion = np.split(rows, [self._bundle.spec.width], axis=1)
        return appearance @ self._bundle.vocabulary.harm(), motion @ AGITATION

    def _doubt(self, trend: Trend, window: Window) -> str | None:
        if trend.excess.evidence < LEAST_EVIDENCE:
            return f"no evidence of a new trend ({trend.excess.evidence:.1f} standard deviations)"
        if max(trend.excess.share, window.newest_share(trend.alike)) > MOST_ANOMALOUS:
            return "footage has changed without a break, so the scene has and not the threat"
        if self._bundle.spec.is_video and trend.harm_evidence < LEAST_HARM_EVIDENCE:
            return "the footage has changed, but looks no more harmful than normal footage does"
        return None


def _has_faded(trend: Trend) -> bool:
    """Beside a small bank the surplus is weak at best, so harmful words also keep a change."""
    return trend.excess.evidence < FADED_EVIDENCE and trend.harm_evidence < LEAST_HARM_EVIDENCE


def _learning(edit: GraphEdit, trend: Trend, before: GraphState, is_firm: bool) -> list[Proposal]:
    """The lesson at each level, loudest first."""
    fallback = None if is_firm else before.fallback or before
    reason = (
        f"{trend.members.sum()} clips show a new trend ({trend.excess.evidence:.1f} standard "
        f"deviations{'' if is_firm else ', so the change is provisional'})"
    )
    candidates = (replace(edit.apply(level), fallback=fallback) for level in LEVELS)
    return [Proposal(candidate, reason, edit.words) for candidate in candidates]
