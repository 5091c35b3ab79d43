"""Scoring from Python. It needs only the base install."""

from kgwatch.bundle.bundle import Bundle
from kgwatch.bundle.detector import Detector, Reading
from kgwatch.bundle.scoring import score_frames, score_video
from kgwatch.errors import KgwatchError

__all__ = ["Bundle", "Detector", "KgwatchError", "Reading", "score_frames", "score_video"]
