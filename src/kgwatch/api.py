"""Scoring from Python. It needs only the base install."""

from kgwatch.errors import KgwatchError
from kgwatch.inference.bundle import Bundle
from kgwatch.inference.detector import Detector, Reading
from kgwatch.inference.scoring import score_frames, score_video

__all__ = ["Bundle", "Detector", "KgwatchError", "Reading", "score_frames", "score_video"]
