"""Scores as a table, with a row for each sampled frame."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from kgwatch.bundle.bundle import Bundle
from kgwatch.bundle.scoring import score_video
from kgwatch.data.problems import refuse, why_unreadable


def score_columns(bundle: Bundle) -> list[str]:
    return ["video", "time_s", "score", "mission", "alert", *bundle.missions]


def score_rows(videos: Sequence[Path], bundle: Bundle) -> Iterator[list[str | float]]:
    """Videos that cannot be opened are refused together, before any row is made."""
    refuse([problem for problem in map(why_unreadable, videos) if problem], "the input")
    return (
        [
            str(video),
            round(reading.time_s, 3),
            round(float(reading.score), 6),
            reading.mission,
            int(reading.score > bundle.threshold),
            *(round(float(score), 6) for score in reading.mission_scores),
        ]
        for video in videos
        for reading in score_video(video, bundle)
    )
