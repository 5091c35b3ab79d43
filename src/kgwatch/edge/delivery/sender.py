"""The box as the sender of messages: its name, its links, and the receivers that it has."""

import json
from collections.abc import Callable
from dataclasses import dataclass

from kgwatch.edge.delivery.mqtt import Mqtt
from kgwatch.edge.delivery.notices import Notice
from kgwatch.edge.delivery.outbox import Outbox
from kgwatch.edge.delivery.receivers import Receiver, StandardOutput, Webhook
from kgwatch.edge.delivery.settings import DeliverySettings
from kgwatch.edge.store.database import State
from kgwatch.edge.store.events import EventRecord

type Links = Callable[[str, EventRecord], dict[str, str | None]]


@dataclass(frozen=True)
class Sender:
    settings: DeliverySettings
    links: Links
    outbox: Outbox

    @classmethod
    def open(cls, settings: DeliverySettings, links: Links, state: State) -> Sender:
        receivers: list[Receiver] = [StandardOutput()]
        receivers += [Mqtt(settings.mqtt, settings)] if settings.mqtt else []
        receivers += [Webhook(settings.webhook, settings.trust)] if settings.webhook else []
        return cls(settings, links, Outbox(state, receivers))

    def put_event(self, event: EventRecord) -> None:
        links = self.links(self.settings.url, event) if self.settings.url else {}
        self.put(json.loads(event.message()) | links)

    def put(self, message: Notice) -> None:
        self.outbox.put(json.dumps(message | {"box": self.settings.box}))
