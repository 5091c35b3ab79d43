"""Where event messages go: standard output, an MQTT broker and a webhook."""

import base64
import http.client
import json
import os
import socket
import threading
import uuid
from typing import Any
from urllib.parse import quote, unquote

from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.reasoncodes import ReasonCode

from kgwatch.edge.addresses import Address
from kgwatch.errors import KgwatchError

_DEADLINE_S = 10.0


class Unreachable(Exception):
    """The receiver did not take the message, and may later."""


class Refused(Exception):
    """The receiver will never take this message."""


class Receiver:
    name: str

    def open(self) -> None:
        """Start connecting, without waiting."""

    def send(self, message: str) -> None:
        """Return once the receiver has the message."""
        raise NotImplementedError

    def close(self) -> None:
        """Say goodbye, without waiting long."""


class StandardOutput(Receiver):
    name = "stdout"

    def __init__(self) -> None:
        self._rest = b""

    def send(self, message: str) -> None:
        # Unbuffered, and a line that a full disk cut short is finished instead of begun again.
        self._rest = self._rest or f"{message}\n".encode()
        try:
            while self._rest:
                self._rest = self._rest[os.write(1, self._rest) :]
        except OSError as error:
            raise Unreachable(error.strerror) from None


class Webhook(Receiver):
    name = "webhook"

    def __init__(self, url: str) -> None:
        self._address = Address.parse(url, ("http", "https"), "the webhook")

    def send(self, message: str) -> None:
        parts = self._address.parts
        headers = {
            "Content-Type": "application/json",
            "Idempotency-Key": json.loads(message)["message_id"],
        }
        if login := self._address.login:
            headers["Authorization"] = (
                "Basic " + base64.b64encode(":".join(login).encode()).decode()
            )
        target = (parts.path or "/") + (f"?{parts.query}" if parts.query else "")
        # Not urllib, which follows a redirect with a GET and reports the lost message as sent.
        kind = (
            http.client.HTTPSConnection if parts.scheme == "https" else http.client.HTTPConnection
        )
        connection = kind(self._address.host, parts.port or kind.default_port, timeout=_DEADLINE_S)
        try:
            connection.request("POST", quote(target, safe="%/?&=:+,;$!*'()"), message, headers)
            status = connection.getresponse().status
        except (OSError, http.client.HTTPException) as error:
            raise Unreachable(getattr(error, "strerror", None) or type(error).__name__) from None
        finally:
            connection.close()
        if status in (400, 409, 413, 422):
            raise Refused(f"HTTP {status}")
        if not 200 <= status < 300:
            raise Unreachable(f"HTTP {status}")


class Mqtt(Receiver):
    """Publishes to PREFIX/events, and keeps PREFIX/status at `online` or `offline`."""

    name = "mqtt"

    def __init__(self, url: str) -> None:
        self._address = Address.parse(url, ("mqtt", "mqtts"), "the MQTT broker")
        prefix = unquote(self._address.parts.path).strip("/") or f"kgwatch/{socket.gethostname()}"
        if "+" in prefix or "#" in prefix:
            raise KgwatchError("an MQTT topic cannot hold + or #")
        self._events, self._status = f"{prefix}/events", f"{prefix}/status"
        # With an id, a reconnection ends the old session at once, so its will cannot come late.
        self._client = Client(CallbackAPIVersion.VERSION2, f"kgwatch{uuid.uuid4().hex[:12]}")
        self._problem = "no connection to the broker"
        self._connected = threading.Event()
        self._acknowledged = threading.Condition()
        self._acknowledged_ids: set[int] = set()
        self._in_flight: tuple[str, int] | None = None

    def open(self) -> None:
        client, parts = self._client, self._address.parts
        if login := self._address.login:
            client.username_pw_set(*login)
        if secure := parts.scheme == "mqtts":
            client.tls_set()
        client.will_set(self._status, "offline", qos=1, retain=True)
        client.reconnect_delay_set(1, 15)
        client.on_connect = self._on_connect
        client.on_disconnect = lambda *_: self._connected.clear()
        client.on_publish = self._on_publish
        client.connect_async(self._address.host, parts.port or (8883 if secure else 1883), 15)
        client.loop_start()

    def send(self, message: str) -> None:
        if not self._connected.wait(1):
            raise Unreachable(self._problem)
        # The client sends an unacknowledged message again by itself, so it is handed over once.
        if self._in_flight is None or self._in_flight[0] != message:
            with self._acknowledged:
                self._acknowledged_ids.clear()
            self._in_flight = message, self._client.publish(self._events, message, qos=1).mid
        wanted = self._in_flight[1]
        with self._acknowledged:
            if not self._acknowledged.wait_for(
                lambda: wanted in self._acknowledged_ids, _DEADLINE_S
            ):
                raise Unreachable("the broker does not answer")

    def close(self) -> None:
        if self._connected.is_set():
            goodbye = self._client.publish(self._status, "offline", qos=1, retain=True).mid
            with self._acknowledged:
                self._acknowledged.wait_for(lambda: goodbye in self._acknowledged_ids, 1)
        self._client.disconnect()

    def _on_connect(self, client: Client, _: Any, __: Any, reason: ReasonCode, ___: Any) -> None:
        if reason.is_failure:
            self._problem = f"the broker says: {reason}"
            return
        self._problem = "no connection to the broker"
        client.publish(self._status, "online", qos=1, retain=True)
        self._connected.set()

    def _on_publish(self, _: Client, __: Any, message_id: int, *___: Any) -> None:
        with self._acknowledged:
            self._acknowledged_ids.add(message_id)
            self._acknowledged.notify_all()
