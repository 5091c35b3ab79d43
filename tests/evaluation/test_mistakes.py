import csv
import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from kgwatch.data.dataset import Example, FeatureSequence, Video
from kgwatch.data.store import load_examples
from kgwatch.evaluation.events import VideoEvents
from kgwatch.evaluation.mistakes import write_mistakes
from kgwatch.evaluation.per_video import VideoResult, video_results, worst_first, write_table
from kgwatch.evaluation.report import score_examples
from kgwatch.inference.alerts import AlertSettings
from kgwatch.inference.bundle import Bundle
from kgwatch.inference.detector import Scores
from kgwatch.inference.threshold import Scale


def result(name, label, scores, intervals=()):
    """With one sample a second."""
    count = len(scores)
    sequence = FeatureSequence(np.arange(count, dtype=float), np.zeros((count, 1)), count, count)
    video = Video(name, Path(name), label, "test", name, intervals=intervals)
    example, overall, first = Example(video, sequence), np.array(scores), np.zeros(count, int)
    own, rule = Scores(overall, overall[:, None], first, first), AlertSettings(threshold=0.5)
    found = VideoEvents.find(example, own, first == 0, ["Gun"], Scale(0, 1), rule)
    return VideoResult(example, own, found, 0.5)


RESULTS = [
    result("=near.mp4", "Gun", [0.1, 0.4]),
    result("half.mp4", "Gun", [0.9, *[0.01] * 4, 0.2, 0.01], ((0, 1), (4, 6))),
    result("mild.mp4", "Normal", [0.6, 0.1]),
    result("sure.mp4", "Normal", [0.1, 0.7, 0.9]),
    result("calm.mp4", "Normal", [0.1]),
    result("seen.mp4", "Gun", [0.8]),
    result("late.mp4", "Gun", [0.45, 0.1, 0.1, 0.8], ((0, 1),)),
]


def test_the_surest_mistakes_come_first():
    false, missed, other = (
        [(one.result.example.video.name, one.time_s) for one in kind]
        for kind in worst_first(RESULTS)
    )
    assert missed == [("half.mp4", 5), ("=near.mp4", 1), ("late.mp4", 0)]
    assert other == [("late.mp4", 3)]
    assert false == [("sure.mp4", 2), ("mild.mp4", 0)]


def test_the_table_has_each_videos_outcome_and_no_formula(tmp_path):
    write_table(RESULTS, tmp_path / "videos.csv")
    rows = list(csv.DictReader((tmp_path / "videos.csv").read_text().splitlines()))
    outcomes = "missed, partly caught, false event, false event, quiet, caught, missed"
    assert ", ".join(row["outcome"] for row in rows) == outcomes
    assert (rows[0]["video"], rows[0]["peak_score"]) == ("'=near.mp4", "0.4")


def test_the_page_shows_a_wrong_label_with_its_picture_and_reason(packaged, tmp_path):
    bundle = Bundle.open(packaged / "artifacts/bundle")
    examples, _ = load_examples(packaged / "artifacts/examples", packaged / "artifacts/synthetic")
    results = video_results(score_examples(bundle, examples))
    fire = max(
        (one for one in results if one.example.video.label == "Arson"),
        key=lambda one: one.scores.overall.max(),
    ).example
    wrong = replace(fire, video=replace(fire.video, label="Normal", name="<b>fire.mp4"))
    write_mistakes(video_results(score_examples(bundle, [wrong])), bundle, "a", tmp_path / "a.html")
    (article,) = re.findall("<article>.*", (tmp_path / "a.html").read_text())
    for part in ("&lt;b&gt;fire.mp4", str(fire.video.path), "image/jpeg", "<svg", "for Arson: "):
        assert part in article
    assert any(concept in article for concept in bundle.graph_state.graphs[0].concepts)
