"""`evaluate`, `score`, `scan` and `watch` give the same events on the same files."""

import csv
import io
import re
from itertools import groupby

import pytest

from kgwatch.cli.main import main
from kgwatch.data.dataset import Example, Video
from kgwatch.evaluation.report import score_examples
from kgwatch.inference.alerts import QUIET_S
from kgwatch.inference.bundle import Bundle
from kgwatch.inference.threshold import DEFAULT_RATE
from kgwatch.pipeline.embedding_cache import encode_video
from kgwatch.video.synthetic import Event, draw_video
from rig.watch import Watch

FIELDS = "start_s", "end_s", "peak_s", "peak_score", "mission"


def by_evaluate(video, folder, rate):
    bundle = Bundle.open(folder)
    labelled = Video(video.name, video, "Normal", "test", video.name)
    example = Example(labelled, encode_video(video, bundle.encoder()))
    return [vars(event) for event in score_examples(bundle, [example]).events(rate)[0].events]


def by_score(video, options, capsys):
    """Its `alert` column stays at 1 until the event is known to have ended."""
    assert main(["score", str(video), *map(str, options)]) == 0
    rows = csv.DictReader(io.StringIO(capsys.readouterr().out))
    for run in (list(run) for alert, run in groupby(rows, lambda row: row["alert"]) if int(alert)):
        peak = max(run, key=lambda row: float(row["score"]))
        yield {
            "start_s": float(run[0]["time_s"]),
            "closed_s": float(run[-1]["time_s"]),
            "peak_score": float(peak["score"]),
            "mission": peak["mission"],
        }


@pytest.fixture
def compare(scan, capsys, tmp_path):
    def compare(video, bundle, rate=None):
        options = ["--false-alerts-per-hour", rate] if rate else []
        with Watch(bundle, tmp_path / "state", video, *options) as box:
            assert box.finish() == 0, box.log
        scanned = sorted(scan(video, *options, bundle=bundle).events, key=lambda e: e["start_s"])
        scored = list(by_score(video, ["--bundle", bundle, *options], capsys))
        for events, fields in (
            (scanned, (*FIELDS, "threshold", "title", "concepts")),
            (by_evaluate(video, bundle, rate or DEFAULT_RATE), FIELDS),
            (scored, ("start_s", "peak_score", "mission")),
        ):
            for field in fields:
                wanted = [event[field] for event in box.events]
                wanted = wanted if field == "concepts" else pytest.approx(wanted, abs=1e-3)
                assert [event[field] for event in events] == wanted, field
        for event, run in zip(box.events, scored, strict=True):
            assert 0 <= run["closed_s"] - event["end_s"] < QUIET_S
        return box

    return compare


def test_while_the_threshold_is_refined(compare, tiny_bundle, tmp_path):
    script = [Event(("Fighting", "Arson")[n % 2], 10 * n + 2, 10 * n + 5) for n in range(26)]
    video = draw_video(tmp_path / "long.mp4", script, 256, size=(160, 120), fps=8)
    box = compare(video, tiny_bundle, rate=60)
    first, refined = map(float, re.findall(r"events start above a score of (\S+)", box.log))
    assert refined > 2 * first
    assert 15 < len(box.events) <= 24  # At the first threshold, the last two would be events too.


def test_with_the_default_bundle_and_settings(compare, bundle_folder, tmp_path):
    video = draw_video(tmp_path / "short.mp4", [Event("Arson", 1.5, 4)], 5, fps=8)
    assert [event["mission"] for event in compare(video, bundle_folder).events] == ["Arson"]
