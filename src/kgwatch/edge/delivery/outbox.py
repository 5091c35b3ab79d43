"""Messages wait here, in order and on disk, until each receiver has taken them."""

import itertools
import json
import logging
import sqlite3
import threading
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

from kgwatch.edge.delivery.receivers import Receiver, Refused, Unreachable
from kgwatch.edge.store.database import State
from kgwatch.edge.store.messages import update_messages, waiting_messages

log = logging.getLogger(__name__)

MAX_WAITING = 10_000
_FIRST_RETRY_S, _LONGEST_RETRY_S = 0.25, 15.0


@dataclass
class Route:
    receiver: Receiver
    waiting: deque[tuple[int, str]] = field(default_factory=deque)
    sent: int = 0
    dropped: int = 0
    problem: str | None = None


class Outbox:
    """One thread delivers to each receiver, so one that is down holds up nothing else.

    The queues are in memory and the state mirrors them: delivery goes on while the disk is full.
    A message that was delivered just before a crash is delivered again.
    """

    def __init__(self, state: State, receivers: Sequence[Receiver], limit: int = MAX_WAITING):
        self.routes = {receiver.name: Route(receiver) for receiver in receivers}
        self._limit = limit
        self._changed = threading.Condition()
        self._stop = threading.Event()
        self._unsaved: dict[int, tuple[str, str]] = {}
        self._finished: set[int] = set()
        with state.reading() as db:
            rows = waiting_messages(db)
        for number, name, body in rows:
            if name in self.routes:
                self.routes[name].waiting.append((number, body))
        self._numbers = itertools.count(rows[-1][0] + 1 if rows else 1)
        self._held: list[tuple[Route, int, str]] = []
        for route in self.routes.values():
            route.receiver.open()
            threading.Thread(target=self._deliver, args=(route,), daemon=True).start()

    @property
    def has_changes(self) -> bool:
        return bool(self._unsaved or self._finished)

    @property
    def is_delivering(self) -> bool:
        return any(route.waiting and not route.problem for route in self.routes.values())

    def put(self, message: str) -> None:
        """Queue a message. It leaves only after `saving` has had its chance to store it."""
        with self._changed:
            for name, route in self.routes.items():
                number = next(self._numbers)
                self._unsaved[number] = name, message
                self._held.append((route, number, message))

    @contextmanager
    def saving(self, state: State) -> Iterator[sqlite3.Connection]:
        """A transaction that also stores the queues. New messages leave even if it fails."""
        with self._changed:
            unsaved, finished = dict(self._unsaved), set(self._finished)
        try:
            with state.writing() as db:
                update_messages(db, unsaved, finished)
                yield db
            with self._changed:
                self._finished -= finished
                for number in unsaved:
                    if self._unsaved.pop(number, None) is None:
                        self._finished.add(number)  # It was delivered during the transaction.
        finally:
            self._release()

    def drain(self, patience_s: float) -> None:
        """Wait until every message has left, or for `patience_s`."""
        with self._changed:
            self._changed.wait_for(
                lambda: not any(route.waiting for route in self.routes.values()), patience_s
            )

    def close(self) -> None:
        self._stop.set()
        with self._changed:
            self._changed.notify_all()
        for name, route in self.routes.items():
            route.receiver.close()
            if route.waiting:
                log.warning("%d messages for %s wait for the next start", len(route.waiting), name)

    def _release(self) -> None:
        with self._changed:
            for route, number, message in self._held:
                route.waiting.append((number, message))
                if len(route.waiting) > self._limit:
                    if not route.dropped:
                        log.warning("the outbox of %s is full: the oldest go", route.receiver.name)
                    route.dropped += 1
                    self._finish(route)
            self._held.clear()
            self._changed.notify_all()

    def _finish(self, route: Route) -> None:
        number, _ = route.waiting.popleft()
        if self._unsaved.pop(number, None) is None:
            self._finished.add(number)

    def _deliver(self, route: Route) -> None:
        name, retry_s = route.receiver.name, _FIRST_RETRY_S
        while True:
            with self._changed:
                self._changed.wait_for(lambda: route.waiting or self._stop.is_set())
                if self._stop.is_set():
                    return
                first = route.waiting[0]
            try:
                route.receiver.send(first[1])
                route.sent += 1
            except (Refused, json.JSONDecodeError) as error:  # The last: damaged in the state.
                log.warning("%s refused a message for good: %s", name, error)
                route.dropped += 1
            except Unreachable as error:
                if route.problem != str(error):
                    log.warning("cannot deliver to %s: %s. Messages will wait", name, error)
                route.problem = str(error)
                self._stop.wait(retry_s)
                retry_s = min(2 * retry_s, _LONGEST_RETRY_S)
                continue
            if route.problem:
                log.info("delivering to %s again", name)
            route.problem, retry_s = None, _FIRST_RETRY_S
            with self._changed:
                if route.waiting[0] is first:
                    self._finish(route)
                self._changed.notify_all()
