"""Scores as a table, with a row for each sampled frame."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from kgwatch.bundle.bundle import Bundle
from kgwatch.bundle.scoring import score_video
from kgwatch.data.listing import VIDEO_SUFFIXES, files_under
from kgwatch.data.problems import refuse, why_unreadable
from kgwatch.errors import KgwatchError


def score_columns(bundle: Bundle) -> list[str]:
    return ["video", "time_s", "score", "mission", "alert", *bundle.missions]


def videos_at(path: Path) -> list[Path]:
    """A file itself, or the videos below a folder."""
    if not path.is_dir():
        return [path]
    if found := [file for file in files_under(path) if file.suffix.lower() in VIDEO_SUFFIXES]:
        return found
    raise KgwatchError(f"the folder {path} holds no video")


def score_rows(paths: Sequence[Path], bundle: Bundle) -> Iterator[list[str | float]]:
    """Videos that cannot be opened are refused together, before any row is made."""
    videos = [video for path in paths for video in videos_at(path)]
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
