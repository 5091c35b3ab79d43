"""The feeds of all of a box's sources, and the one inbox that they fill."""

import threading
import time
from collections.abc import Sequence

from kgwatch.edge.ingest.feed import Feed
from kgwatch.edge.ingest.inbox import Inbox
from kgwatch.edge.ingest.sources import Source
from kgwatch.video.sampler import Sampling


class Feeds:
    def __init__(self, sources: Sequence[Source]) -> None:
        self.inbox = Inbox(sources)
        self._feeds: dict[str, Feed] = {}

    def arrange(
        self, sources: Sequence[Source], sampling: Sampling, timeout_s: float
    ) -> dict[str, Feed]:
        """A feed for each source. One that runs stays connected if it can, and the others stop."""
        connections = {source.name: source.connection for source in sources}
        for name, feed in list(self._feeds.items()):
            if connections.get(name) != feed.source.connection:
                self._feeds.pop(name).stop.set()
                self.inbox.remove(name)
        for source in sources:
            if running := self._feeds.get(source.name):
                running.configure(source, sampling)
                running.timeout_s = timeout_s
            else:
                self.inbox.add(source)
                feed = Feed(source, sampling, timeout_s, self.inbox, threading.Event())
                self._feeds[source.name] = feed
        return {name: self._feeds[name] for name in connections}

    def start_new(self) -> None:
        for feed in self._feeds.values():
            if feed.ident is None:
                feed.start()

    def stop(self) -> None:
        for feed in self._feeds.values():
            feed.stop.set()
            self.inbox.end(feed.lane)

    def wait(self, patience_s: float) -> None:
        """A feed that is waiting for a silent camera is left to end with the process."""
        deadline = time.monotonic() + patience_s
        for feed in self._feeds.values():
            feed.join(max(0.0, deadline - time.monotonic()))
