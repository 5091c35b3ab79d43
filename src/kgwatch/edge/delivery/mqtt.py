"""An MQTT broker as a receiver: events in order, and the cameras' present state, retained."""

import json
import logging
import threading
import uuid
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.enums import CallbackAPIVersion, MQTTProtocolVersion
from paho.mqtt.reasoncodes import ReasonCode

from kgwatch.edge.addresses import Address
from kgwatch.edge.delivery.receivers import DEADLINE_S, CameraReport, Receiver, Unreachable
from kgwatch.edge.delivery.settings import DeliverySettings
from kgwatch.edge.delivery.topics import Topics
from kgwatch.edge.tls import failure_in_words

log = logging.getLogger(__name__)

_KEEP_ALIVE_S = 15
_FIRST_RETRY_S, _LONGEST_RETRY_S = 1.0, 15.0
_NO_CONNECTION = "no connection to the broker"


class _Session:
    """One connection. Only MQTT 5 says when a publish is denied; 3.1.1 is for older brokers."""

    def __init__(self, client_id: str, protocol: MQTTProtocolVersion) -> None:
        self.client = Client(
            CallbackAPIVersion.VERSION2, client_id, protocol=protocol, reconnect_on_failure=False
        )
        self.answer: ReasonCode | None = None
        self.is_over = False
        self.changed = threading.Condition()
        self.retained: dict[str, str | bytes] = {}
        """What the broker holds of ours."""
        self._receipts: dict[int, ReasonCode] = {}
        self._has_warned = False
        self.client.on_connect = self._on_connect
        self.client.on_disconnect = self.end
        self.client.on_publish = self._on_publish
        self.client.on_message = self._on_message

    def publish(self, topic: str, payload: str, patience_s: float, retain: bool = False) -> None:
        """Return once the broker has taken it."""
        self._receipts.clear()
        # Not under our lock: the client holds its own while it calls back.
        number = self.client.publish(topic, payload, qos=1, retain=retain).mid
        with self.changed:
            self.changed.wait_for(lambda: number in self._receipts or self.is_over, patience_s)
            receipt = self._receipts.get(number)
        if receipt is None:
            raise Unreachable(_NO_CONNECTION if self.is_over else "the broker does not answer")
        if receipt.is_failure:
            raise Unreachable(f"the broker denies publishing to {topic}: {receipt}")

    def end(self, *_: Any) -> None:
        with self.changed:
            self.is_over = True
            self.changed.notify_all()

    def _on_connect(self, _: Client, __: Any, ___: Any, reason: ReasonCode, ____: Any) -> None:
        with self.changed:
            self.answer = reason
            self.changed.notify_all()

    def _on_publish(self, _: Client, __: Any, number: int, reason: ReasonCode, ___: Any) -> None:
        with self.changed:
            self._receipts[number] = reason
            self.changed.notify_all()
        if reason.is_failure and not self._has_warned:
            self._has_warned = True
            log.warning("mqtt: the broker denies some of the box's topics: %s", reason)

    def _on_message(self, _: Client, __: Any, message: MQTTMessage) -> None:
        if message.retain:
            with self.changed:
                self.retained.setdefault(message.topic, bytes(message.payload))


class Mqtt(Receiver):
    name = "mqtt"

    def __init__(self, address: Address, settings: DeliverySettings) -> None:
        self._address = address
        self._settings = settings
        self._topics = Topics(settings, address.parts.path)
        # With an id, a reconnection ends the old session at once, so its will cannot come late.
        self._client_id = f"kgwatch{uuid.uuid4().hex[:12]}"
        self._session: _Session | None = None
        self._snapshots: dict[str, bytes] = {}
        self._has_tried = threading.Event()
        self._closing = threading.Event()

    def open(self) -> None:
        threading.Thread(target=self._keep_connected, daemon=True).start()

    def send(self, message: str) -> None:
        content = json.loads(message)
        if content.get("type") == "camera":
            return  # `show` publishes it, on the camera's own topic.
        self._has_tried.wait(DEADLINE_S)
        if not (session := self._session):
            raise Unreachable(self.problem or _NO_CONNECTION)
        session.publish(self._topics.events, message, DEADLINE_S)
        if (folder := self._settings.snapshots_from) and content.get("snapshot"):
            with suppress(OSError):  # It may have expired during an outage.
                self._snapshots[content["camera"]] = (folder / content["snapshot"]).read_bytes()

    def show(self, cameras: Sequence[CameraReport]) -> None:
        if not (session := self._session):
            return
        wanted: dict[str, str | bytes] = {}
        for camera in cameras:
            wanted |= self._topics.retained(camera)
            if snapshot := self._snapshots.get(camera.name):
                wanted[self._topics.of_camera(camera.name, "snapshot")] = snapshot
        with session.changed:
            held, session.retained = session.retained, wanted.copy()
        for topic in (*wanted, *held.keys() - wanted.keys()):
            if wanted.get(topic) != held.get(topic):
                # An empty payload clears a topic, and removes its entity from Home Assistant.
                session.client.publish(topic, wanted.get(topic), qos=1, retain=True)

    def close(self) -> None:
        self._closing.set()
        if session := self._session:
            with suppress(Unreachable):
                session.publish(self._topics.status, "offline", 1, retain=True)
            session.client.disconnect()

    def _keep_connected(self) -> None:
        retry_s = _FIRST_RETRY_S
        while not self._closing.is_set():
            try:
                session = self._connect(MQTTProtocolVersion.MQTTv5) or self._connect(
                    MQTTProtocolVersion.MQTTv311
                )
                if session:
                    self._serve(session)
                    retry_s = _FIRST_RETRY_S
                problem = _NO_CONNECTION
            except Unreachable as error:
                problem = str(error)
            if problem != self.problem and not self._closing.is_set():
                log.warning("mqtt: %s", problem)
            self.problem = problem
            self._has_tried.set()
            self._closing.wait(retry_s)
            retry_s = min(2 * retry_s, _LONGEST_RETRY_S)

    def _connect(self, protocol: MQTTProtocolVersion) -> _Session | None:
        """`None` if the broker may not speak this version: some say so, and some hang up."""
        session, parts = _Session(self._client_id, protocol), self._address.parts
        client = session.client
        if login := self._address.login:
            client.username_pw_set(*login)
        if secure := parts.scheme == "mqtts":
            client.tls_set_context(self._settings.trust.context())
        client.will_set(self._topics.status, "offline", qos=1, retain=True)
        try:
            client.connect(
                self._address.host, parts.port or (8883 if secure else 1883), _KEEP_ALIVE_S
            )
        except OSError as error:
            raise Unreachable(f"{_NO_CONNECTION}: {failure_in_words(error)}") from None
        client.loop_start()
        with session.changed:
            session.changed.wait_for(lambda: session.answer or session.is_over, DEADLINE_S)
        if session.answer and not session.answer.is_failure:
            return session
        client.disconnect()
        if session.answer and session.answer != "Unsupported protocol version":
            raise Unreachable(f"the broker says: {session.answer}")
        return None

    def _serve(self, session: _Session) -> None:
        if not self._closing.is_set():
            session.client.publish(self._topics.status, "online", qos=1, retain=True)
            if self._settings.discovery_prefix:  # to learn of entities that an earlier run left
                session.client.subscribe(self._topics.own_discovery)
            self._session, self.problem = session, None
            self._has_tried.set()
            with session.changed:
                session.changed.wait_for(lambda: session.is_over)
        self._session = None
        session.client.disconnect()
