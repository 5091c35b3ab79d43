import json
import re
from contextlib import closing

from kgwatch.edge.addresses import Address
from kgwatch.edge.delivery.mqtt import Mqtt
from kgwatch.edge.delivery.notices import CameraNotices
from kgwatch.edge.delivery.receivers import CameraReport
from kgwatch.edge.delivery.settings import DeliverySettings
from kgwatch.edge.ingest.feed import Condition
from rig.servers import wait_for


def told(notices, *spans):
    """The second and state of each notice, for spans of (seconds, state)."""
    states = [state for seconds, state in spans for _ in range(seconds)]
    due = [notices.due("door", Condition(s, since=""), now) for now, s in enumerate(states)]
    return [(now, notice["state"]) for now, notice in enumerate(due) if notice]


def test_trouble_is_told_at_once_and_a_return_once_it_holds():
    spans = (5, "connecting"), (5, "streaming"), (5, "stalled"), (5, "down"), (10, "streaming")
    assert told(CameraNotices({}), *spans) == [(10, "down"), (25, "streaming")]


def test_lights_that_go_on_and_off_all_night_are_no_flood():
    night = [(600, "blind"), (300, "streaming")] * 40
    notices = told(CameraNotices({}), *night, (3600, "streaming"))
    assert len(notices) <= 10
    assert notices[-1][1] == "streaming"


def test_a_restart_tells_of_a_return_and_of_no_false_one():
    assert told(CameraNotices({"door": {"state": "down"}}), (9, "streaming")) == [(5, "streaming")]
    assert not told(CameraNotices({"door": {"state": "blind"}}), (62, "streaming"), (99, "blind"))


def test_home_assistant_finds_each_camera_and_forgets_one_that_is_gone(mosquitto, tmp_path):
    def retained():
        receiver.show(cameras)
        return {topic: payload for topic, payload in dict(heard).items() if payload}

    def entities():
        found = {t: json.loads(p) for t, p in retained().items() if t.startswith("homeassistant")}
        return {(e["device"]["name"], e["name"]): (topic, e) for topic, e in found.items()}

    heard, address = mosquitto.subscribe("#"), Address.parse(mosquitto.url, ("mqtt",), "a test")
    settings = DeliverySettings("shop", discovery_prefix="homeassistant", snapshots_from=tmp_path)
    (tmp_path / "a.jpg").write_text("a picture")
    cameras = [
        CameraReport("Tür/#1", ["Fall", "Gun"], True, "Gun", {"state": "streaming"}),
        CameraReport("yard", ["Fall"], False, None, {"state": "down"}),
    ]
    with closing(Mqtt(address, settings)) as receiver:
        receiver.open()
        receiver.send(json.dumps({"camera": "Tür/#1", "snapshot": "a.jpg"}))
        wait_for(lambda: "site/cameras/yard/alerts/Fall" in retained(), "the last topic")
        found, values = entities(), retained()

    def state(camera, name):
        entity = found[f"shop {camera}", name][1]
        available = all(values[each["topic"]] == "online" for each in entity["availability"])
        return available and values[entity.get("state_topic") or entity["image_topic"]]

    assert [state("Tür/#1", n) for n in ("Fall", "Gun", "Latest alert")] == [
        "OFF",
        "ON",
        "a picture",
    ]
    assert state("yard", "Fall") is False
    assert json.loads(state("yard", "Camera problem"))["state"] == "down"
    assert len({entity["unique_id"] for _, entity in found.values()}) == 7
    for topic, _ in found.values():
        assert re.fullmatch(r"homeassistant/(binary_sensor|image)(/[\w-]+){2}/config", topic, re.A)

    cameras = cameras[1:]
    with closing(Mqtt(address, settings)) as receiver:
        receiver.open()
        wait_for(lambda: {device for device, _ in entities()} == {"shop yard"}, "the removal")
