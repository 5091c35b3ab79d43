"""What the console shows of a live camera: its picture, an ongoing clip and its recent footage."""

import io

import av
import pytest
from playwright.sync_api import expect

from kgwatch.adaptation.segments import Segment
from kgwatch.data.catalogue import read_catalogue
from kgwatch.edge.store.reviewed import export_reviewed
from rig.http_camera import HttpCamera

NAME = "<b>till</b>/1 & 'co'"
ALWAYS_ALERTING = """
from kgwatch.inference.alerts import AlertRule
step = AlertRule.step
AlertRule.step = lambda self, time_s, _, is_active: step(self, time_s, 1.0, is_active)
"""


@pytest.fixture
def camera():
    with HttpCamera() as camera:
        yield camera


def test_a_camera_is_seen_marked_and_then_shown_as_down(start_box, camera, visit, tmp_path):
    arguments = f"{NAME}={camera.url('stream')}", "--mask", f"{NAME}=0,0,0.5,0.25"
    with start_box(tmp_path, *arguments, before=ALWAYS_ALERTING) as box:
        box.until(lambda: box.messages and box.camera(NAME)["scored"] > 8, "some footage")
        page = visit(box.url, box.token, f"#/events/{box.messages[0]['id']}")
        expect(page.locator("#player .phase")).to_have_text("Going on")
        expect(page.locator("#player video")).to_have_js_property("videoWidth", 160)
        page.keyboard.press("Escape")

        page.locator("nav").get_by_text("Cameras").click()
        card = page.locator(".camera", has_text=NAME)
        expect(card.locator("img")).to_have_js_property("naturalWidth", 160)
        expect(card.locator("polygon.mask")).to_have_count(1)
        expect(card.locator(".figures")).to_contain_text("Score")
        expect(card.locator(".basis")).to_contain_text("from training")

        card.get_by_text("Mark a missed incident").click()
        expect(page.locator("#missed img")).to_have_js_property("naturalWidth", 160)
        page.locator("#missed [name=position]").fill("2")
        page.select_option("#missed [name=seconds]", "2")
        page.get_by_label("What happened").fill("Bike theft")
        page.get_by_role("button", name="Mark").click()
        expect(page.locator("#player .tags")).to_have_text("ConfirmedMarked")
        expect(page.locator("#player video")).to_have_js_property("videoWidth", 160)

        camera.is_off = True
        page.goto(box.url + "#/cameras")
        expect(card.locator(".notice")).to_contain_text("Down since")
        expect(card.locator(".figures")).to_be_hidden()
        assert "Bike theft" not in str(box.messages)

    export_reviewed(box.store, tmp_path / "reviewed")
    videos = read_catalogue(tmp_path / "reviewed", for_testing=True).videos
    (marked,) = (video for video in videos if video.label == "Bike theft")
    ((start_s, end_s),) = marked.intervals
    with av.open(io.BytesIO(marked.path.read_bytes())) as clip:
        assert 0 < start_s < end_s < clip.duration / av.time_base
    with box.store.reading() as db:
        (segment,) = db.execute("SELECT segment FROM events WHERE kind = 'missed'").fetchone()
    assert Segment.from_bytes(segment).camera == NAME


def test_an_event_keeps_its_clip_when_the_box_is_killed(start_box, camera, tmp_path):
    with start_box(tmp_path, f"door={camera.url('stream')}", before=ALWAYS_ALERTING) as box:
        box.until(lambda: box.messages, "an alert")
    assert box.messages[0]["clip"] is None
    with start_box(tmp_path) as again:
        (event,) = again.until(lambda: again.events, "the event's end")
    assert (event["id"], event["interrupted"]) == (box.messages[0]["id"], True)
    with av.open(box.state / event["clip"]) as clip:
        assert next(clip.decode(video=0)).width == 160
