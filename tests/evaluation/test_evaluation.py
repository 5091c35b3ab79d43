import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from kgwatch.data.dataset import Example, FeatureSequence, Video
from kgwatch.evaluation.plots import plot_evaluation
from kgwatch.evaluation.report import Scored, report
from kgwatch.inference.detector import Scores
from kgwatch.inference.threshold import Scale


def scored(*videos):
    """From (label, site, scores): one sample a second, and a threshold of 0.5."""
    examples = [
        Example(
            Video(f"${index}_$.mp4", Path(), label, "test", f"g{index}", site),
            FeatureSequence(
                np.arange(len(own), dtype=float), np.zeros((len(own), 1)), len(own), len(own)
            ),
        )
        for index, (label, site, own) in enumerate(videos)
    ]
    scores = [
        Scores(overall, np.c_[overall, overall], np.zeros(len(own), int), np.full(len(own), -1))
        for _, _, own in videos
        for overall in [np.array(own, dtype=float)]
    ]
    active = [np.ones(len(own), bool) for _, _, own in videos]
    return Scored(examples, scores, active, ["Gun", "Fall"], Scale.with_threshold(0, 0.1))


def test_false_alerts_are_events_in_normal_video():
    flicker_then_another = [0.9, 0.1, 0.9, 0.1, 0.1, 0.1, 0.1, 0.9, 0.1]
    figures = report(scored(("Normal", "", flicker_then_another), ("Gun", "", [0.9] * 5)))
    assert figures["false_alerts"]["alerts"] == 2
    assert figures["false_alerts"]["per_hour"] == pytest.approx(2 * 3600 / 9)
    assert figures["counts"]["Gun"] == {"videos": 1, "groups": 1, "alerted": 1}
    assert figures["class_auc"] == {"Gun": 1, "Fall": None}


def test_an_incident_is_caught_by_an_event_that_overlaps_it():
    videos = scored(
        ("Gun", "", [0.9] + [0.1] * 11 + [0.9] + [0.1] * 17 + [0.42]), ("Fall", "", [0.9])
    )
    gun = videos.examples[0]
    videos.examples[0] = replace(gun, video=replace(gun.video, intervals=((10, 15), (28, 31))))
    figures = report(videos)
    assert figures["incidents"] == {
        "total": 3,
        "caught": 2,
        "median_delay_s": 1,
        "rightly_named": 1,
        "other_events": 1,
    }
    loosest = figures["operating_points"][-1]
    assert (loosest["setting"], loosest["incidents"]["caught"]) == ("--false-alerts-per-hour 60", 3)


def test_only_normal_video_leaves_every_auc_undefined(tmp_path):
    normal = scored(("Normal", "", [0.1]), ("Normal", "", [0.2]))
    figures = report(normal)
    plot_evaluation(normal, figures, tmp_path)
    assert figures["auc"] is figures["auc_interval"] is figures["mean_class_auc"] is None
    assert json.loads((tmp_path / "roc.json").read_text()) == []


def test_the_area_under_the_roc_curve_is_the_auc_within_sites(tmp_path):
    random = np.random.default_rng(0)
    videos = scored(
        *(
            (label, site, [random.random() + offset + signal * (label == "Gun")])
            for site, offset, signal, count in (("road", 0, 0.6, 20), ("shop", 2, 0.1, 8))
            for label in ["Gun", "Normal"] * count
        )
    )
    figures = report(videos)
    plot_evaluation(videos, figures, tmp_path)
    points = json.loads((tmp_path / "roc.json").read_text())
    false, true = np.array([list(point.values()) for point in points]).T
    assert np.trapezoid(true, false) == pytest.approx(figures["auc"], abs=0.005)
