"""The scoring loop of `kgwatch watch`, and the life of the threads around it."""

import logging
import threading
import time
from collections.abc import Sequence

from kgwatch.edge.camera import Camera
from kgwatch.edge.clock import WatchClock
from kgwatch.edge.collector import Collector
from kgwatch.edge.delivery.outbox import Outbox
from kgwatch.edge.delivery.receivers import Receiver
from kgwatch.edge.ingest.feed import Feed
from kgwatch.edge.ingest.inbox import Inbox
from kgwatch.edge.ingest.sources import Source
from kgwatch.edge.journal import Journal
from kgwatch.edge.learner import Learner
from kgwatch.edge.memory import release_free_pages
from kgwatch.edge.settings import WatchSettings
from kgwatch.edge.store.database import State, StateError, fact
from kgwatch.edge.store.versions import in_force, load_version
from kgwatch.errors import KgwatchError
from kgwatch.inference.bundle import Bundle
from kgwatch.inference.detector import Detector
from kgwatch.inference.encoder import Encoder
from kgwatch.inference.threshold import Scale

log = logging.getLogger(__name__)

_CHORES_EVERY_S = 1.0
_DRAIN_S = 3.0


class Watcher:
    """Needs a claimed state in which the bundle is installed."""

    def __init__(
        self,
        sources: Sequence[Source],
        bundle: Bundle,
        encoder: Encoder,
        state: State,
        receivers: Sequence[Receiver],
        settings: WatchSettings,
    ) -> None:
        self.bundle = bundle
        self.state = state
        self.settings = settings
        self.stopping = False
        """Set from any thread, or from a signal handler, to end `run`."""
        self.version = 0
        self.scale: Scale
        self.heartbeat = time.monotonic()
        self._encoder = encoder
        self._detector = Detector(bundle)
        self._inbox = Inbox(sources)
        self._stop_feeds = threading.Event()
        with state.reading() as db:
            self._clock = WatchClock(
                fact(db, "clock_s", 0.0), settings.day_seconds, self._inbox.only_files
            )
        self.outbox = Outbox(state, receivers)
        self.journal = Journal(state, self.outbox, self._clock, settings)
        adapts = settings.adapt and bundle.adapts_on_edge
        self.learner = Learner(bundle, state, settings.adaptation) if adapts else None
        self.cameras = {source.name: self._camera(source, len(sources)) for source in sources}
        self._follow_graph()

    def _camera(self, source: Source, count: int) -> Camera:
        sampling, adaptation = self._encoder.sampling, self.settings.adaptation
        feed = Feed(
            source,
            sampling,
            self.settings.timeout_s,
            self._inbox,
            self._stop_feeds,
        )
        segment_every_s = adaptation.memory_s * count / adaptation.max_segments
        return Camera(
            feed,
            self._inbox.lanes[source.name],
            self._detector,
            self.journal,
            self.settings.false_alerts_per_hour,
            Collector(source.name, sampling, segment_every_s),
        )

    def run(self) -> None:
        """Watch until every source has ended or `stopping` is set."""
        if not self.bundle.adapts_on_edge:
            log.warning("a %s bundle is scored but not adapted on the edge", self.bundle.method)
        self.journal.recover()
        for camera in self.cameras.values():
            camera.feed.start()
        try:
            self._adapt()  # an update that fell due before the last stop comes first
            while not self.stopping and not self._inbox.exhausted:
                self._score()
                self._adapt()
                if time.monotonic() - self.heartbeat >= _CHORES_EVERY_S:
                    self._chores()
            while not self.stopping and self.outbox.is_delivering:
                self.outbox.drain(0.25)
        finally:
            self._shut_down()
        found = {name: camera.feed.condition for name, camera in self.cameras.items()}
        if failures := [f"{name}: {c.problem}" for name, c in found.items() if c.state == "failed"]:
            raise KgwatchError("some files were not watched to their end: " + "; ".join(failures))

    def _score(self) -> None:
        if batch := self._inbox.take(timeout_s=0.25):
            features = self._encoder.embed([queued.sample for _, queued in batch])
            for (name, queued), row in zip(batch, features, strict=True):
                self._clock.saw_video(queued.sample.time_s)
                self.cameras[name].observe(queued, row, self.version, self.scale)
        for camera in self.cameras.values():
            # In this order: a feed queues its last sample before it stops streaming.
            if not (condition := camera.feed.condition).has_frames and not camera.lane.samples:
                camera.recorder.interrupt(cut_short=condition.state != "ended")

    def _adapt(self) -> None:
        if self.learner and self.learner.is_due(self._clock.now_s):
            self._checkpoint()
            self.learner.start(self._clock.now_s)
            if self._inbox.only_files:
                self.learner.wait()  # Files can wait, and then a replay skips no day.
                self._follow_graph()

    def _chores(self) -> None:
        self.heartbeat = time.monotonic()
        release_free_pages()
        if self.outbox.has_changes or self.journal.problem:
            self.journal.save()
        try:
            self._follow_graph()
        except StateError as error:
            self.journal.problem = str(error)

    def _follow_graph(self) -> None:
        """Swap in the version in force, between two batches, with thresholds to match."""
        with self.state.reading() as db:
            if in_force(db) == self.version:
                return
            version = load_version(db)
        self._detector.graph_state = version.graph_state
        self.scale = Scale.fit(version.normal_scores)
        self.version = version.number
        for camera in self.cameras.values():
            camera.refine()
        log.info("scoring with graph version %d", version.number)

    def _checkpoint(self) -> None:
        for camera in self.cameras.values():
            camera.checkpoint()
        self.journal.save()

    def _shut_down(self) -> None:
        self._stop_feeds.set()
        for camera in self.cameras.values():
            self._inbox.end(camera.lane)
            camera.recorder.interrupt(cut_short=camera.feed.condition.state != "ended")
        self.outbox.drain(_DRAIN_S)
        self.outbox.close()
        self._checkpoint()
        if self.learner:
            self.learner.wait()
        # A feed that is waiting for a silent camera is left to end with the process.
        deadline = time.monotonic() + 1
        for camera in self.cameras.values():
            camera.feed.join(max(0.0, deadline - time.monotonic()))
