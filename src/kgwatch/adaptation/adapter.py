"""One update of a `grounded` graph: evidence, a candidate, and the guard's verdict."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from kgwatch.adaptation import growth
from kgwatch.adaptation.changes import Update, changes_between
from kgwatch.adaptation.contrast import Contrast, Trend, standardise
from kgwatch.adaptation.guard import OLD_CLASS_LOSS, Guard, ordered_share
from kgwatch.adaptation.monitor import distinct, recent_clips
from kgwatch.adaptation.probe import Probe
from kgwatch.adaptation.segments import Segment
from kgwatch.adaptation.settings import AdaptSettings
from kgwatch.bundle.bundle import Bundle
from kgwatch.bundle.detector import overall_logit, probability
from kgwatch.bundle.knowledge import Knowledge
from kgwatch.model.vocabulary import AGITATION, unit

LEAST_CLIPS = 16
LEAST_EVIDENCE = 3.5
LEAST_HARM = 0.65
LEVELS = (0.0, -0.5, -1.0, -1.5)
WORD_SHARE, MOTION_SHARE = 0.3, 0.3
OWN_PRIOR, HARM_PRIOR, MOTION_PRIOR = 1.0, 0.5, 1.5
RISE = 0.5


class Adapter:
    """It keeps no state: the same graph and segments give the same update."""

    def __init__(self, bundle: Bundle, settings: AdaptSettings) -> None:
        self._bundle = bundle
        self._settings = settings

    def update(
        self,
        knowledge: Knowledge,
        segments: Sequence[Segment],
        vetoed: Sequence[tuple[Knowledge, Knowledge]],
        now: float,
    ) -> Update:
        """`vetoed` holds the graphs before and after each change that an operator undid."""
        bundle, probe = self._bundle, Probe(self._bundle)

        def decline(reason: str) -> Update:
            return Update(False, reason, knowledge, probe.flops)

        clips = distinct(recent_clips(segments, self._settings, now), self._settings.window)
        if len(clips) < LEAST_CLIPS:
            return decline(f"too little footage: {len(clips)} different clips of {LEAST_CLIPS}")
        stream = np.array([clip.sights.mean(0, dtype=np.float32) for clip in clips])
        rows = np.concatenate([stream, bundle.reference.bank])
        verdicts = [clip.verdict for clip in clips] + [None] * len(bundle.reference.bank)
        confirmed, dismissed = (np.array([v is given for v in verdicts]) for given in (True, False))
        width, has_words = bundle.space.width, bool(bundle.vocabulary.phrases)

        prior = OWN_PRIOR * standardise(overall_logit(probe.stills(bundle.knowledge, rows)))
        if has_words:
            prior += HARM_PRIOR * standardise(rows[:, :width] @ bundle.vocabulary.harm())
            prior += MOTION_PRIOR * standardise(rows[:, width:] @ AGITATION)
        contrast = Contrast(rows, len(clips))
        trend = contrast.find(prior, confirmed, dismissed)
        probe.flops += contrast.flops
        self.trend = trend
        if trend.evidence < LEAST_EVIDENCE:
            return decline(f"no evidence of a new trend ({trend.evidence:.1f} standard deviations)")
        is_member = np.isin(np.arange(len(rows)), trend.members)
        members, others = rows[is_member], rows[~is_member]
        self.harm = ordered_share(prior[is_member], prior[~is_member])
        if has_words and self.harm < LEAST_HARM:
            return decline("the footage has changed, but what is new looks harmless")

        guard = Guard(probe)
        if guard.repeats_rollback(vetoed, members, others):
            return decline("this trend was learned before and rolled back")
        logits = probe.stills(knowledge, rows)[:, 1:]
        mission = int(np.argmax(logits[is_member].mean(0) - logits[~is_member].mean(0)))
        graph = knowledge.graphs[mission]
        rise = RISE * unit(members.mean(0) - others.mean(0)) + (1 - RISE) * unit(trend.direction)
        path = growth.name_path(knowledge, mission, bundle.vocabulary, rise[:width])
        pruned = knowledge.learned.get(graph.mission)
        own = knowledge.layout.rows[mission]
        if pruned is None:
            stills = bundle.reference.anomalous.sights[::4][:128]
            stills = stills if len(stills) else rows[np.argsort(-logits[:, mission])[:32]]
            slopes = np.eye(1 + len(knowledge.graphs))[[1 + mission] * len(stills)]
            pruned = growth.least_needed(graph, probe.gradient(knowledge, stills, slopes)[own, -1])
        grown = growth.grow_path(knowledge, mission, pruned, path, np.zeros(len(graph.concepts)))

        spread = trend.held_out[~is_member].std()
        directions = np.tile(trend.direction / spread, (len(path), 1))
        held_out = trend.held_out / spread
        if has_words:
            index = [bundle.vocabulary.phrases.index(name) for name in path]
            words = bundle.vocabulary.vectors[index]
            words = words * WORD_SHARE / (others[:, :width] @ words.mean(0)).std()
            motion = AGITATION * MOTION_SHARE / (others[:, width:] @ AGITATION).std()
            extra = np.c_[words, np.tile(motion, (len(path), 1))]
            directions = directions + extra
            held_out = held_out + rows @ extra.mean(0)
        usual = np.log(bundle.normal_scores / (1 - bundle.normal_scores))
        normal = bundle.reference.normal
        usual = normal.means(usual)
        slope = max(usual.std(), 0.5) / held_out[~is_member].std()
        for level in LEVELS:
            bias = (
                usual.mean() + level * max(usual.std(), 0.5) - slope * held_out[~is_member].mean()
            )
            candidate = growth.aim_path(grown, mission, directions * slope / len(path), bias)
            normal_scores = guard.normal_scores(candidate)
            loss = guard.old_class_loss(candidate, normal_scores)
            if loss <= OLD_CLASS_LOSS:
                changes = changes_between(knowledge, candidate)
                return Update(
                    True, f"level {level}", candidate, probe.flops, changes, path, normal_scores
                )
        return decline(f"the trained classes would lose {loss:.2f} AUC")
