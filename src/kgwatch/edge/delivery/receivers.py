"""What a receiver of messages is, and the two simple ones: standard output and a webhook."""

import base64
import http.client
import json
import os
from collections.abc import Sequence
from dataclasses import dataclass

from kgwatch.edge.addresses import Address
from kgwatch.edge.delivery.notices import Notice
from kgwatch.edge.tls import Trust, failure_in_words

DEADLINE_S = 10.0


class Unreachable(Exception):
    """The receiver did not take the message, and may later."""


class Refused(Exception):
    """The receiver will never take this message."""


@dataclass(frozen=True)
class CameraReport:
    """How a camera is now."""

    name: str
    missions: Sequence[str]
    sees: bool
    alert: str | None
    """The mission of its open event."""
    notice: Notice | None


class Receiver:
    name: str
    problem: str | None = None
    """What is known to be wrong even while there is nothing to send."""

    def open(self) -> None:
        """Start connecting, without waiting."""

    def send(self, message: str) -> None:
        """Return once the receiver has the message."""
        raise NotImplementedError

    def show(self, cameras: Sequence[CameraReport]) -> None:
        """Bring what it keeps of the present up to date, without waiting."""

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

    def __init__(self, address: Address, trust: Trust) -> None:
        self._address = address
        self._tls = trust.context() if address.parts.scheme == "https" else None

    def send(self, message: str) -> None:
        headers = {
            "Content-Type": "application/json",
            "Idempotency-Key": json.loads(message)["message_id"],
        }
        if login := self._address.login:
            headers["Authorization"] = (
                "Basic " + base64.b64encode(":".join(login).encode()).decode()
            )
        # Not urllib, which follows a redirect with a GET and reports the lost message as sent.
        host, port = self._address.host, self._address.parts.port
        connection = (
            http.client.HTTPSConnection(host, port or 443, timeout=DEADLINE_S, context=self._tls)
            if self._tls
            else http.client.HTTPConnection(host, port or 80, timeout=DEADLINE_S)
        )
        try:
            connection.request("POST", self._address.target, message, headers)
            status = connection.getresponse().status
        except (OSError, http.client.HTTPException) as error:
            raise Unreachable(failure_in_words(error)) from None
        finally:
            connection.close()
        if status in (400, 413, 422):  # Not 409: under this key, the first try is still at work.
            raise Refused(f"HTTP {status}")
        if not 200 <= status < 300:
            raise Unreachable(f"HTTP {status}")
