"""Where a box's messages go, and what it calls itself in them."""

from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import unquote

from kgwatch.edge.addresses import Address
from kgwatch.edge.tls import Trust
from kgwatch.errors import KgwatchError


@dataclass(frozen=True)
class DeliverySettings:
    box: str
    url: str = ""
    """Of the console, as others reach it."""
    mqtt: Address | None = None
    webhook: Address | None = None
    trust: Trust = field(default_factory=Trust)
    discovery_prefix: str | None = None
    """Home Assistant's, if it is to find the cameras."""
    snapshots_from: Path | None = None
    """The state folder, if events' snapshots go to the broker."""


def topic_prefix(text: str) -> str:
    prefix = unquote(text).strip("/")
    if "+" in prefix or "#" in prefix or not prefix.isprintable():
        raise KgwatchError("an MQTT topic cannot hold +, # or a control character")
    return prefix
