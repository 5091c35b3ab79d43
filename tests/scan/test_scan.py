import base64
import io
import logging
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import av
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from playwright.sync_api import expect, sync_playwright

from kgwatch import progress
from kgwatch.data import listing
from kgwatch.errors import KgwatchError
from kgwatch.inference.bundle import Bundle
from kgwatch.page import CURVE_WIDTH
from kgwatch.scan import report, search
from kgwatch.scan.search import Timeline
from kgwatch.video.synthetic import Event, draw_video
from tests.programs import require_program
from tests.workspaces import SCRIPTS, git

ALWAYS = "--threshold", "0.000001"


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    path = tmp_path_factory.mktemp("clip") / "clip.mp4"
    return draw_video(path, [Event("Fighting")], 2, size=(160, 120), fps=8)


def copies(clip, *names):
    for name in names:
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(clip, name)


def clip_lengths(page):
    """In frames."""
    for text in re.findall('"data:video/mp4;base64,([^"]*)"', page):
        with av.open(io.BytesIO(base64.b64decode(text))) as video:
            yield sum(1 for _ in video.decode(video=0))


def test_many_files_are_ranked_in_a_report_of_bounded_size(scan, clip, monkeypatch):
    for name, most in (("CLIPS", 2), ("THUMBNAILS", 5), ("LISTED", 9)):
        monkeypatch.setattr(report, name, most)
    monkeypatch.setattr(search, "TIMELINES", 7)
    copies(clip, *(f"disk/{number}.mp4" for number in range(65)))
    draw_video(Path("disk/idle.mp4"), [], 2, size=(160, 120), fps=8)
    found = scan("disk", "disk/3.mp4", *ALWAYS, "--out", "out")
    peaks = [event["peak_score"] for event in found.events]
    assert (found.status, len(peaks), len(set(peaks))) == (0, 66, 2)
    assert peaks == sorted(peaks, reverse=True)
    page = Path("out/report.html").read_text()
    assert [page.count(f"<{tag}") for tag in ("video", "img", "article", "svg")] == [2, 3, 9, 7]
    assert "66 events in 66 videos" in page


def test_an_event_runs_on_through_a_cameras_files_until_one_is_bad(scan, clip):
    copies(clip, "a/9.mp4", "a/10.mp4", "a/12.mp4", "b/1.mp4")
    Path("a/11.mp4").write_text("unfinished")
    found = scan(*sorted(Path().glob("*/*.mp4")), *ALWAYS, "--consecutive", "--out", "out")
    assert {e["video"]: (e["start_s"], e["end_s"], e["continues_in"]) for e in found.events} == {
        "a/9.mp4": (0.25, 3.75, ["a/10.mp4"]),
        "a/12.mp4": (0.25, 1.75, []),
        "b/1.mp4": (0.25, 1.75, []),
    }
    page = Path("out/report.html").read_text()
    assert sorted(clip_lengths(page)) == [16, 46, 48]  # The second starts 4 s before 4.25 s.
    assert (found.status, "a/11.mp4" in found.log, "a/11.mp4" in page) == (1, True, True)


def test_a_cameras_baseline_carries_across_its_files(scan, clip):
    copies(clip, "a/1.mp4", "a/3.mp4")
    Path("a/2.mp4").touch()  # It parts the two events.
    apart, joined = (
        {event["peak_score"] for event in scan("a", *ALWAYS, *option).events}
        for option in ([], ["--consecutive"])
    )
    assert (len(apart), len(joined)) == (1, 2)
    assert apart < joined


def test_bad_inputs_are_named_and_the_rest_is_scanned(scan, clip, monkeypatch):
    def children(folder, real=listing.children):
        if folder.name == "lost+found":  # Permissions would not stop root.
            raise KgwatchError(f"cannot read {folder}: Permission denied")
        return real(folder)

    monkeypatch.setattr(listing, "children", children)
    copies(clip, "disk/z.mp4", "disk/lost+found/1.mp4")
    found = scan("absent.mp4", "n" * 300, "disk", *ALWAYS)
    assert (found.status, [event["video"] for event in found.events]) == (1, ["disk/z.mp4"])
    assert all(name in found.log for name in ("absent.mp4", "n" * 300, "lost+found"))


def test_only_an_earlier_report_is_replaced_and_git_ignores_it(scan, clip, tmp_path):
    git(tmp_path, "init")
    (mine := Path("mine/report.html")).parent.mkdir()
    mine.write_text("my own")
    refused = scan(clip, *ALWAYS, "--out", "mine")
    assert (refused.status, refused.events, mine.read_text()) == (1, [], "my own")
    mine.rename("mine/notes.html")
    assert [scan(clip, *ALWAYS, *out).status for out in (["--out", "mine"],) * 2 + ([],)] == [0] * 3
    assert len(list(Path().glob("**/report.html"))) == 2
    assert git(tmp_path, "status", "--short", "--untracked-files=all") == "?? mine/notes.html\n"


def test_progress_shows_inside_a_file_and_a_stopped_scan_reports(scan, clip, monkeypatch):
    def stop(record):
        if record.getMessage().strip() == "1 of 2 seconds of video 2 of 3":
            raise KeyboardInterrupt

    monkeypatch.setattr(progress, "_LINE_EVERY_S", -1)
    monkeypatch.setattr(logging.getLogger(progress.__name__), "filters", [stop])
    copies(clip, "1.mp4", "2.mp4", "3.mp4")
    found = scan(".", *ALWAYS, "--out", "out")
    assert (found.status, {event["video"] for event in found.events}) == (130, {"1.mp4", "2.mp4"})
    assert "stopped before its end" in Path("out/report.html").read_text()


def test_the_report_plays_by_itself_and_names_stay_text(scan, clip, tmp_path):
    name = "<img src=x>&amp;\"' %s #1\n"
    copies(clip, os.fsdecode(f"disk/{name}".encode() + b"\xe9.mp4"))
    Path("disk/<img src=y>.mp4").touch()
    (event,) = scan("disk", *ALWAYS, "--out", "out").events
    assert event["video"] == f"disk/{name}\\xe9.mp4"
    alone = Path(shutil.move("out/report.html", tmp_path)).as_uri()
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=require_program("chromium"))
        page, asked = browser.new_page(viewport={"width": 375, "height": 667}), []
        page.on("request", lambda request: asked.append(request.url))
        page.goto(alone)
        page.click("svg .event")
        assert page.text_content("article:target bdi") == event["video"]
        expect(page.locator("article")).to_contain_text(" → ".join(event["concepts"]))
        page.evaluate("document.querySelector('video').play()")
        expect(page.locator("video")).to_have_js_property("videoWidth", 160)
        assert page.locator("img").count() == 0
        assert page.evaluate("document.documentElement.scrollWidth") <= 375
    assert [url for url in asked if not url.startswith("data:")] == [alone]


def test_it_imports_nothing_of_the_train_extra(tiny_bundle, clip, tmp_path):
    command = [sys.executable, "-X", "importtime", SCRIPTS / "kgwatch", "scan", clip, *ALWAYS]
    done = subprocess.run(
        [*command, "--bundle", tiny_bundle], cwd=tmp_path, capture_output=True, check=True
    )
    assert not re.search(rb"\| +(torch|scipy|matplotlib|pandas)\n", done.stderr)
    assert re.search(rb"\| +openvino\n", done.stderr)


@given(st.integers(1, 5000), st.integers(0, 99))
def test_a_timeline_of_any_length_is_small_and_keeps_its_peak_in_place(count, seed):
    scores, timeline = np.random.default_rng(seed).random(count), Timeline()
    for number, score in enumerate(scores.tolist()):
        timeline.add(number / 2, score, 0.5)
    time_s, peak, _ = max(timeline.points, key=lambda point: point[1])
    assert len(timeline.points) <= 2 * CURVE_WIDTH
    assert peak == scores.max()
    assert 0 <= scores.argmax() / 2 - time_s <= count / 2 / (CURVE_WIDTH - 1)


def test_a_bad_encoder_is_not_blamed_on_the_videos(scan, clip, monkeypatch):
    def encoder(bundle):
        raise KgwatchError("the encoder is wrong")

    monkeypatch.setattr(Bundle, "encoder", encoder)
    found = scan(clip)
    assert (found.status, found.log, list(Path().iterdir())) == (
        1,
        "kgwatch: the encoder is wrong\n",
        [],
    )
