"""One update of a `grounded` graph: evidence, a candidate, and the guard's verdict."""

from collections.abc import Iterator, Sequence

import numpy as np

from kgwatch.adaptation.changes import Update, changes_between
from kgwatch.adaptation.contrast import Contrast, Trend, standardise
from kgwatch.adaptation.correction import correct
from kgwatch.adaptation.guard import OLD_CLASS_LOSS, Guard
from kgwatch.adaptation.lesson import Lesson
from kgwatch.adaptation.monitor import distinct, recent_clips
from kgwatch.adaptation.probe import Probe
from kgwatch.adaptation.segments import Segment
from kgwatch.adaptation.settings import AdaptSettings
from kgwatch.bundle.bundle import Bundle
from kgwatch.bundle.detector import overall_logit
from kgwatch.bundle.knowledge import Knowledge
from kgwatch.model.vocabulary import AGITATION

LEAST_CLIPS = 16
LEAST_EVIDENCE, LEAST_HARM_EVIDENCE = 3.0, 2.0
LEAST_CONFIRMED = 3
"""This many confirmed events are evidence enough."""
MOST_ANOMALOUS = 0.8
"""When more of the footage than this has changed, it is the scene that has."""
LEVELS = (0.0, -0.5, -1.0, -2.0)
"""How loud a new path may be, tried in turn: standard deviations from the trained paths."""


class Adapter:
    """It keeps no state: the same graph and segments give the same update."""

    def __init__(
        self, bundle: Bundle, settings: AdaptSettings, lesson: type[Lesson] = Lesson
    ) -> None:
        self._bundle = bundle
        self._settings = settings
        self._lesson = lesson

    def update(
        self,
        knowledge: Knowledge,
        segments: Sequence[Segment],
        vetoed: Sequence[tuple[Knowledge, Knowledge]],
        now: float,
    ) -> Update:
        """`vetoed` holds the graphs before and after each change that an operator undid."""
        bank, probe = self._bundle.reference.bank, Probe(self._bundle)
        clips = distinct(recent_clips(segments, self._settings, now), self._settings.window)
        if len(clips) < LEAST_CLIPS:
            reason = f"too little footage: {len(clips)} different clips of the {LEAST_CLIPS} needed"
            return Update(False, reason, knowledge, 0)
        rows = np.concatenate([[clip.sights.mean(0, dtype=np.float32) for clip in clips], bank])
        verdicts = [clip.verdict for clip in clips] + [None] * len(bank)
        confirmed, dismissed = (np.array([v is given for v in verdicts]) for given in (True, False))

        contrast = Contrast(rows, len(clips))
        own = overall_logit(probe.stills(self._bundle.knowledge, rows))
        trend = contrast.find(own, self._harm(rows), confirmed, dismissed)
        probe.flops += contrast.flops
        guard = Guard(probe, vetoed)
        doubt = None if confirmed.sum() >= LEAST_CONFIRMED else self._doubt(trend)
        if not doubt and guard.repeats_rollback(rows[trend.members], rows[~trend.members]):
            doubt = "this trend was learned before and rolled back"

        def candidates() -> Iterator[tuple[Knowledge, str, tuple[str, ...]]]:
            nonlocal doubt
            corrected = correct(probe, knowledge, rows[dismissed])
            if corrected and guard.repeats_correction(rows[dismissed]):
                corrected = None
            if not doubt:
                lesson = self._lesson(probe, corrected or knowledge, rows, trend)
                reason = (
                    f"{trend.members.sum()} of {len(clips)} clips show a new trend "
                    f"({trend.excess.evidence:.1f} standard deviations)"
                )
                if lesson.is_known():
                    doubt = "the graph already knows the current trend"
                else:
                    yield from ((lesson.apply(level), reason, lesson.words) for level in LEVELS)
            if corrected:
                yield corrected, "concepts moved away from dismissed events", ()

        for candidate, reason, words in candidates():
            normal_scores = guard.normal_scores(candidate)
            if (loss := guard.old_class_loss(candidate, normal_scores)) <= OLD_CLASS_LOSS:
                changes = changes_between(knowledge, candidate)
                return Update(True, reason, candidate, probe.flops, changes, words, normal_scores)
            doubt = f"rejected: the trained classes would lose {loss:.3f} of AUC on held-out video"
        return Update(False, str(doubt), knowledge, probe.flops)

    def _harm(self, rows: np.ndarray) -> np.ndarray:
        """How harmful each row looks to the lexicon and by its motion. Zero without words."""
        if not self._bundle.space.is_video:
            return np.zeros(len(rows))
        looks, motion = np.split(rows, [self._bundle.space.width], axis=1)
        words = standardise(looks @ self._bundle.vocabulary.harm())
        return standardise(motion @ AGITATION) + words / 2

    def _doubt(self, trend: Trend) -> str | None:
        if trend.excess.evidence < LEAST_EVIDENCE:
            return f"no evidence of a new trend ({trend.excess.evidence:.1f} standard deviations)"
        if trend.excess.share > MOST_ANOMALOUS:
            return "nearly all of the footage has changed, so the scene has and not the threat"
        if self._bundle.space.is_video and trend.harm_evidence < LEAST_HARM_EVIDENCE:
            return "the footage has changed, but looks no more harmful than normal footage does"
        return None
