"""A box's memory as arrays, and the concept that sets some examples apart from the rest of it."""

from collections.abc import Sequence

import numpy as np

from kgwatch.adaptation.evidence import standardise
from kgwatch.adaptation.segments import Memory, Segment
from kgwatch.adaptation.settings import AdaptSettings
from kgwatch.inference.alerts import logit
from kgwatch.inference.bundle import Bundle
from kgwatch.inference.detector import overall_logit, run_logits
from kgwatch.inference.graph_state import GraphState, Trend
from kgwatch.inference.reference import evenly
from kgwatch.inference.vocabulary import unit

AXES = 40
"""The covariance is kept in this many principal axes."""
SHRINKAGE = 10.0
"""What is added to the covariance's diagonal, in mean variances."""
HARM_WEIGHT = 0.5
"""Of the lexicon's direction from everyday to harmful, beside the examples' own."""
ALERT_SIGMAS = 4.0
"""A new concept reaches the bundle's threshold this far above normal footage."""
LEAST_NORMAL, MOST_NORMAL = 16, 448


def mean_rows(segments: Sequence[Segment], width: int) -> np.ndarray:
    return np.array([segment.mean for segment in segments], np.float32).reshape(-1, width)


def trained_logits(bundle: Bundle, graph_state: GraphState, rows: np.ndarray) -> np.ndarray:
    """(rows, 1 + graphs) without the trends, as if each row filled the whole window."""
    trained = GraphState(graph_state.graphs, graph_state.concepts)
    return run_logits(bundle.forward, bundle.window, trained, rows, [1] * len(rows))


def joined(logits: np.ndarray, trends: Sequence[Trend], rows: np.ndarray) -> np.ndarray:
    """The overall logit, given the rows' `trained_logits`."""
    return np.logaddexp.reduce([overall_logit(logits), *(trend.logits(rows) for trend in trends)])


class Site:
    """Footage that repeats counts once, at the time when it was first seen."""

    def __init__(
        self, bundle: Bundle, settings: AdaptSettings, graph_state: GraphState, memory: Memory
    ) -> None:
        self.bundle, self.width = bundle, len(bundle.normalizer.centre)
        moments, since_s = _distinct(memory.moments), memory.now_s - settings.recent_s
        past = evenly([m for m in moments if m.time_s <= since_s], settings.window // 2)
        self.moments = past + evenly([m for m in moments if m.time_s > since_s], settings.window)
        self.rows = mean_rows(self.moments, self.width)
        self.ages = np.array([(memory.now_s - m.time_s) // settings.period_s for m in self.moments])
        self.cameras = np.array([moment.camera for moment in self.moments])
        self.logits = trained_logits(bundle, graph_state, self.rows)

        # The older half, so that a trend which fills much of the day is not taken for normal.
        confirmed = {row.tobytes() for s in memory.reviewed if s.verdict for row in s.features}
        usual = [s for s in _distinct(memory.usual) if s.features[-1].tobytes() not in confirmed]
        usual = evenly(usual[: max(len(usual) // 2, 4 * LEAST_NORMAL)], MOST_NORMAL)
        bank = bundle.reference.bank[: None if len(usual) < LEAST_NORMAL else 0]
        self.normal = np.vstack([mean_rows(usual, self.width), bank])
        self.normal_logits = trained_logits(bundle, graph_state, self.normal)
        self.limit = float(logit(bundle.threshold))
        level = np.median(overall_logit(self.normal_logits)) if len(self.normal) else 0.0
        self.sigma = max(self.limit - float(level), 1.0) / ALERT_SIGMAS
        """One standard deviation of a new concept on normal footage, in logits."""

        self._means = {c: self.rows[self.cameras == c].mean(0) for c in set(self.cameras.tolist())}
        centred = self.shifts(self.rows, self.cameras)
        self._axes, coordinates = _principal_axes(centred)
        self._variances = np.square(coordinates).sum(0) / max(len(centred), 1)
        self._ridge = SHRINKAGE * float(np.square(centred).sum()) / max(centred.size, 1) + 1e-9
        self.points = unit(coordinates / np.sqrt(self._variances + self._ridge))

    def shifts(self, rows: np.ndarray, cameras: Sequence[str] | np.ndarray) -> np.ndarray:
        """How each row differs from the mean moment of its camera."""
        nothing = np.zeros(self.width, np.float32)
        return rows - np.reshape([self._means.get(c, nothing) for c in cameras], rows.shape)

    def concept(self, shift: np.ndarray) -> np.ndarray:
        """The linear discriminant along `shift`, with its bias."""
        damping = self._variances / (self._variances + self._ridge)
        direction = self._scaled(shift - self._axes @ (damping * (shift @ self._axes)))
        if self.bundle.vocabulary.phrases:
            direction = self._scaled(direction + HARM_WEIGHT * self._scaled(self.harm))
        bias = self.limit - ALERT_SIGMAS * self.sigma - (self.normal @ direction).mean()
        return np.append(direction, bias).astype(np.float32)

    @property
    def harm(self) -> np.ndarray:
        return np.pad(self.bundle.vocabulary.harm(), (0, self.width - self.bundle.spec.width))

    def interest(self, trends: Sequence[Trend], dismissed: np.ndarray) -> np.ndarray:
        """How likely each moment is to be confirmed: by its scores, and unlike those dismissed."""
        interest = standardise(overall_logit(self.logits))
        if trends:
            interest += standardise(np.max([trend.logits(self.rows) for trend in trends], axis=0))
        likeness = self.points @ self.points[dismissed].sum(0)
        return standardise(interest) - standardise(likeness) / 2

    def _scaled(self, direction: np.ndarray) -> np.ndarray:
        # The floor is for a camera on which next to nothing varies.
        floor = 0.01 * np.linalg.norm(direction) + 1e-9
        return direction * self.sigma / max((self.normal @ direction).std(), floor)


def _distinct(segments: Sequence[Segment]) -> list[Segment]:
    first: dict[bytes, Segment] = {}
    for segment in segments:
        first.setdefault(segment.mean.tobytes(), segment)
    return list(first.values())


def _principal_axes(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(width, axes), and the rows' coordinates. A randomised SVD costs a tenth of the full one."""
    start = np.random.default_rng(0).standard_normal((rows.shape[1], AXES), np.float32)
    basis = np.linalg.qr(rows.T @ (rows @ start))[0]
    coordinates = rows @ basis
    rotation = np.linalg.eigh(coordinates.T @ coordinates)[1]
    return basis @ rotation, coordinates @ rotation
