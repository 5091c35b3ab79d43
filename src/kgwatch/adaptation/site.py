"""A box's memory as arrays, and the direction that sets some examples apart from the rest of it."""

from collections.abc import Callable, Sequence

import numpy as np

from kgwatch.adaptation.evidence import standardise
from kgwatch.adaptation.segments import Memory, Segment
from kgwatch.adaptation.settings import AdaptSettings
from kgwatch.adaptation.words import rising_phrases
from kgwatch.inference.bundle import Bundle
from kgwatch.inference.detector import overall_logit, run_logits
from kgwatch.inference.graph_state import GraphState, Trend
from kgwatch.inference.ranking import auc
from kgwatch.inference.reference import evenly
from kgwatch.inference.threshold import logit
from kgwatch.inference.vocabulary import unit

AXES = 48
"""The covariance is kept in this many principal axes."""
SHRINKAGE = 10.0
"""What is added to the covariance's diagonal, in mean variances."""
HARM_WEIGHT = 0.5
"""Of the lexicon's direction from everyday to harmful, beside the examples' or the graph's own."""
PHRASES_WEIGHT = 0.75
"""Of the phrases that rise in a path's examples, beside the examples' own direction."""
ALERT_SIGMAS = 4.0
"""A new path reaches the bundle's threshold this many standard deviations above normal."""
BELOW_SIGMAS = 0.5
"""On normal footage it lies this far below the trained graph, whose ranking it then blurs less."""
RECOGNISED = 0.9
LEAST_NORMAL, MOST_NORMAL = 16, 448


def joined(logits: np.ndarray, trends: Sequence[Trend], rows: np.ndarray) -> np.ndarray:
    """The overall logit, given the rows' `trained_logits`."""
    return np.logaddexp.reduce([overall_logit(logits), *(trend.logits(rows) for trend in trends)])


class Site:
    """A row is a segment's mean features. Repeated footage counts once, when it was first seen."""

    def __init__(
        self, bundle: Bundle, settings: AdaptSettings, state: GraphState, memory: Memory
    ) -> None:
        self.bundle, self.settings, self.memory, self._state = bundle, settings, memory, state
        self.width, self.limit = len(bundle.normalizer.centre), float(logit(bundle.threshold))
        self.reviewed = {segment.id: segment for segment in memory.reviewed}
        self.confirmed = [segment for segment in memory.reviewed if segment.verdict]
        self._read_normal()
        self._read_moments()

    def _read_moments(self) -> None:
        now_s, window, vocabulary = self.memory.now_s, self.settings.window, self.bundle.vocabulary
        moments, since_s = _distinct(self.memory.moments), now_s - self.settings.recent_s
        past = evenly([moment for moment in moments if moment.time_s <= since_s], window // 2)
        self.moments = past + evenly([m for m in moments if m.time_s > since_s], window)
        self.rows = self.means(self.moments)
        self.ages = np.array([(now_s - m.time_s) // self.settings.period_s for m in self.moments])
        self.cameras = np.array([moment.camera for moment in self.moments])
        self.is_recent = np.arange(len(self.moments)) >= len(past)
        dismissed = {event for event, own in self.reviewed.items() if own.verdict is False}
        self.is_dismissed = np.array([moment.id in dismissed for moment in self.moments], bool)
        self.logits = self.trained_logits(self._state, self.rows)

        self._means = {c: self.means(own).mean(0) for c, own in _older(self.moments).items()}
        shifts = self.shifts(self.rows, self.cameras)
        self._axes, coordinates = _principal_axes(shifts)
        variances = np.square(coordinates).sum(0) / max(len(shifts), 1)
        ridge = SHRINKAGE * float(np.square(shifts).sum()) / max(shifts.size, 1) + 1e-9
        self._damping = variances / (variances + ridge)
        self.points = unit(coordinates / np.sqrt(variances + ridge))
        """The moments, whitened."""
        self._harm = np.zeros(self.width, np.float32)
        if vocabulary.phrases:
            self._harm[: self.bundle.spec.width] = vocabulary.harm()
        harms = standardise(shifts @ self._harm)
        self.suspicion = standardise(overall_logit(self.logits)) + HARM_WEIGHT * harms

    def _read_normal(self) -> None:
        shown = {row.tobytes() for segment in self.confirmed for row in segment.features}
        usual = [s for s in _distinct(self.memory.usual) if s.features[-1].tobytes() not in shown]
        usual = evenly([s for own in _older(usual).values() for s in own], MOST_NORMAL)
        bank = self.bundle.reference.bank[: None if len(usual) < LEAST_NORMAL else 0]
        self.normal = np.vstack([self.means(usual), bank], dtype=np.float32)
        self._centre = self.normal.sum(0) / max(len(self.normal), 1)
        level = np.median(self.trained_score(self.normal)) if len(self.normal) else 0.0
        self.sigma = max(self.limit - float(level), 1.0) / (ALERT_SIGMAS - BELOW_SIGMAS)
        """One standard deviation of a new path on normal footage, in logits."""

    @property
    def views(self) -> np.ndarray:
        """The mean of normal footage, and then each camera's mean moment."""
        return np.array([self._centre, *self._means.values()])

    def means(self, segments: Sequence[Segment]) -> np.ndarray:
        return np.array([s.mean for s in segments], np.float32).reshape(-1, self.width)

    def trained_logits(self, state: GraphState, rows: np.ndarray) -> np.ndarray:
        """(rows, 1 + graphs) without the trends, as if each row filled the whole window."""
        trained = GraphState(state.graphs, state.concepts)
        return run_logits(self.bundle.forward, self.bundle.window, trained, rows, [1] * len(rows))

    def trained_score(self, rows: np.ndarray) -> np.ndarray:
        return overall_logit(self.trained_logits(self._state, rows))

    def shifts(self, rows: np.ndarray, cameras: Sequence[str] | np.ndarray) -> np.ndarray:
        """How each row differs from the mean moment of its camera."""
        means = np.array([self._means.get(camera, self._centre) for camera in cameras], np.float32)
        return rows - means.reshape(rows.shape)

    def discriminant(self, shift: np.ndarray) -> np.ndarray:
        """A direction, calibrated on normal footage, and then its bias.

        A few examples share their scene as well as their deed. The harmful phrases that rise most
        in them do not, and carry the lesson to other scenes.
        """
        fitted = shift - self._axes @ (self._damping * (shift @ self._axes))
        parts, vocabulary = np.array([fitted, 0 * fitted, self._harm]), self.bundle.vocabulary
        if vocabulary.phrases:
            phrases = vocabulary.directions[rising_phrases(vocabulary, shift)[0]]
            parts[1, : phrases.shape[1]] = phrases.mean(0)
        # Blind to what tells the cameras apart, so that one bias serves them all.
        apart = self.views[1:] - self.views[1:2]
        parts -= parts @ np.linalg.pinv(apart) @ apart
        weights = np.array([1, PHRASES_WEIGHT, HARM_WEIGHT])
        direction = self._scaled(weights @ [self._scaled(part) for part in parts])
        bias = self.limit - ALERT_SIGMAS * self.sigma - (self.normal @ direction).mean()
        return np.append(direction, bias).astype(np.float32)

    def recognises(self, score: Callable[[np.ndarray], np.ndarray], examples: np.ndarray) -> bool:
        """Whether it ranks the examples above normal footage, with an AUC over `RECOGNISED`."""
        rows = np.vstack([examples, self.normal])
        return auc(score(rows), np.arange(len(rows)) < len(examples)) > RECOGNISED

    def fills_a_camera(self, trend: Trend) -> bool:
        """Whether nine tenths of a camera's last day score above nine tenths of normal footage."""
        since_s = self.memory.now_s - self.settings.period_s
        today = [segment for segment in self.memory.usual if segment.time_s > since_s]
        is_high = trend.logits(self.means(today)) > np.quantile(trend.logits(self.normal), 0.9)
        cameras = np.unique([segment.camera for segment in today], return_inverse=True)[1]
        return bool((np.bincount(cameras, is_high) > 0.9 * np.bincount(cameras).clip(4)).any())

    def _scaled(self, direction: np.ndarray) -> np.ndarray:
        floor = 0.01 * np.linalg.norm(direction) + 1e-9  # for a camera on which nothing varies
        return direction * self.sigma / max((self.normal @ direction).std(), floor)


def _distinct(segments: Sequence[Segment]) -> list[Segment]:
    first: dict[bytes, Segment] = {}
    for segment in segments:
        first.setdefault(segment.mean.tobytes(), segment)
    return list(first.values())


def _older(segments: Sequence[Segment]) -> dict[str, list[Segment]]:
    """Each camera's older half, so that a trend which fills much of the day is not its normal."""
    cameras: dict[str, list[Segment]] = {}
    for segment in segments:
        cameras.setdefault(segment.camera, []).append(segment)
    return {c: own[: max(len(own) // 2, 2 * LEAST_NORMAL)] for c, own in cameras.items()}


def _principal_axes(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(width, axes), and the rows' coordinates. A randomised SVD costs a tenth of the full one."""
    start = np.random.default_rng(0).standard_normal((rows.shape[1], AXES), np.float32)
    basis = np.linalg.qr(rows.T @ (rows @ start))[0]
    coordinates = rows @ basis
    rotation = np.linalg.eigh(coordinates.T @ coordinates)[1]
    return basis @ rotation, coordinates @ rotation
