"""The retained MQTT topics of each camera, and the messages by which Home Assistant finds them."""

import hashlib
import json
import re
from collections.abc import Iterator
from typing import Any

from kgwatch.edge.delivery.receivers import CameraReport
from kgwatch.edge.delivery.settings import DeliverySettings, topic_prefix


def slug(name: str) -> str:
    """One level of a topic, in the letters that discovery allows. Changed names stay distinct."""
    safe = re.sub(r"[^A-Za-z0-9_-]+", "_", name)[:50]
    return safe if safe == name else f"{safe}-{hashlib.sha256(name.encode()).hexdigest()[:6]}"


class Topics:
    def __init__(self, settings: DeliverySettings, path: str) -> None:
        box = re.sub("[+#]", "_", settings.box)
        self._prefix = topic_prefix(path) or f"kgwatch/{box}"
        self._node = f"kgwatch_{slug(self._prefix)}"
        self._settings = settings
        self.events, self.status = f"{self._prefix}/events", f"{self._prefix}/status"
        self.own_discovery = f"{settings.discovery_prefix}/+/{self._node}/+/config"

    def of_camera(self, name: str, leaf: str) -> str:
        return f"{self._prefix}/cameras/{slug(name)}/{leaf}"

    def retained(self, camera: CameraReport) -> dict[str, str]:
        """A camera's topics with their payloads."""
        leaves = {"availability": "online" if camera.sees else "offline"}
        if camera.notice:
            leaves["status"] = json.dumps(camera.notice | {"box": self._settings.box})
        for mission in camera.missions:
            leaves[f"alerts/{slug(mission)}"] = "ON" if mission == camera.alert else "OFF"
        discovery = self._discovery(camera) if self._settings.discovery_prefix else ()
        return dict(discovery) | {self.of_camera(camera.name, k): v for k, v in leaves.items()}

    def _discovery(self, camera: CameraReport) -> Iterator[tuple[str, str]]:
        settings, name = self._settings, camera.name
        device = {
            "identifiers": [f"{self._node}_{slug(name)}"],
            "name": f"{settings.box} {name}",
            "manufacturer": "kgwatch",
        } | ({"configuration_url": settings.url} if settings.url else {})

        def entity(component: str, leaf: str, title: str, **config: Any) -> tuple[str, str]:
            object_id = slug(f"{name}/{leaf}")
            common = {
                "name": title,
                "unique_id": f"{self._node}_{object_id}",
                "device": device,
                "availability": [{"topic": self.status}],
            }
            topic = f"{settings.discovery_prefix}/{component}/{self._node}/{object_id}/config"
            return topic, json.dumps(common | config)

        availability = self.of_camera(name, "availability")
        for mission in camera.missions:
            leaf = f"alerts/{slug(mission)}"
            yield entity(
                "binary_sensor",
                leaf,
                mission,
                state_topic=self.of_camera(name, leaf),
                device_class="safety",
                availability=[{"topic": self.status}, {"topic": availability}],
                availability_mode="all",
            )
        yield entity(
            "binary_sensor",
            "status",
            "Camera problem",
            state_topic=self.of_camera(name, "status"),
            value_template="{{ 'OFF' if value_json.state == 'streaming' else 'ON' }}",
            json_attributes_topic=self.of_camera(name, "status"),
            device_class="problem",
            entity_category="diagnostic",
        )
        if settings.snapshots_from:
            topic = self.of_camera(name, "snapshot")
            yield entity("image", "snapshot", "Latest alert", image_topic=topic)
