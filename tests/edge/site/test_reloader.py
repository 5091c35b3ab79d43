"""One running box, whose site file and bundle change under it."""

import json
import shutil
import signal
from datetime import UTC, datetime, timedelta

from rig.http_camera import HttpCamera
from rig.servers import wait_for
from rig.watch import Watch
from tests.released.conftest import released  # noqa: F401

QUICKLY = """
from kgwatch.edge.delivery import notices
from kgwatch.edge.site import reloader
reloader.LOOK_EVERY_S, notices._FIRST_WAIT_S = 0.1, 0
"""


def test_changes_are_taken_up_without_a_gap_and_mistakes_leave_it_as_it_was(
    released,  # noqa: F811
    hook,
    mosquitto,
):
    def change(text, answer):
        count = watch.log.count(answer)
        site.write_text(text)
        watch.until(lambda: watch.log.count(answer) > count, answer)

    def is_scoring(name):
        scored = watch.camera(name)["scored"]
        return watch.until(lambda: watch.camera(name)["scored"] > scored, f"a score of {name}")

    site, bundle, heard = released / "site.yaml", released / "bundle", mosquitto.subscribe()
    with HttpCamera() as door, HttpCamera() as yard:
        text = f"name: shop\nmqtt: {mosquitto.url}\n"
        text += f"cameras:\n  door:\n    source: {door.url('stream')}\n"
        site.write_text(text)
        with Watch(bundle, released / "new", "--config", site, before=QUICKLY) as watch:
            is_scoring("door")
            change(text + "    missions: [Flood]\n", "line 6: cameras.door.missions: 'Flood'")
            assert "Flood" in watch.status()["site_refusal"]
            assert watch.status()["healthy"]

            text += f"    masks: [[0, 0, 0.5, 0.5]]\n  yard: {yard.url('stream')}\n"
            change(text := f"{text}webhook: {hook.url}\ntimeout: 2\n", "took up")
            assert is_scoring("yard") and watch.camera("door")["masks"]

            first = watch.status()["bundle"]
            (bundle / "model.json").write_text("{}")
            watch.until(lambda: "is damaged" in watch.log, "the refusal")
            shutil.rmtree(bundle)
            (released / "paper-bundle").rename(bundle)
            watch.until(lambda: watch.status()["bundle"] != first, "the new bundle")
            is_scoring("door")

            def states(messages):
                return [(m["box"], m["camera"], m["state"]) for m in messages if "state" in m]

            yard.is_off = True
            watch.until(lambda: states(hook.messages), "the notice")
            yard.is_off = False
            watch.until(lambda: len(states(hook.messages)) == 2, "the return")

            change(text.replace("  yard:", "  #"), "took up")
            wait_for(lambda: ("site/cameras/yard/status", "") in heard, "the topic to be cleared")
            assert watch.finish(signal.SIGTERM) == 0, watch.log

    assert door.requests == 1
    wanted = [("shop", "yard", "down"), ("shop", "yard", "streaming")]
    by_mqtt = [json.loads(text) for topic, text in heard if topic.endswith("yard/status") and text]
    assert states(hook.messages) == states(watch.messages) == states(by_mqtt)[-2:] == wanted


def test_an_event_names_its_box_and_links_to_its_media(released):  # noqa: F811
    options = "--name", "shop", "--url", "https://shop.example/kg", "--false-alerts-per-hour", 60
    with Watch(released / "bundle", released / "new", released / "yard.mp4", *options) as watch:
        assert watch.finish() == 0, watch.log
    event = watch.events[0]
    assert (event["box"], event["url"]) == (
        "shop",
        f"https://shop.example/kg/#/events/{event['id']}",
    )
    assert event["clip_url"].startswith(f"https://shop.example/kg/{event['clip']}?key=")


def test_each_camera_keeps_to_its_missions_and_its_hours(released):  # noqa: F811
    another_day = f"{datetime.now(UTC) + timedelta(days=3):%a}"
    with HttpCamera() as camera:
        jobs = {
            "closed": {"hours": another_day},
            "fires": {"missions": "Arson"},
            "fights": {"missions": "Fighting"},
        }
        cameras = {name: {"source": camera.url("stream")} | job for name, job in jobs.items()}
        site = {"timezone": "UTC", "threshold": 1e-6, "cameras": cameras}
        (file := released / "site.yaml").write_text(json.dumps(site))
        with Watch(released / "bundle", released / "new", "--config", file) as watch:
            watch.until(lambda: watch.camera("closed")["scored"] > 2, "scores")
            watch.until(lambda: len({m["camera"] for m in watch.messages}) > 1, "two events")
            assert watch.camera("closed")["state"] == "off_duty"
    found = {(message["camera"], message["mission"]) for message in watch.messages}
    assert found == {("fires", "Arson"), ("fights", "Fighting")}
