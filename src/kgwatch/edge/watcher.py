"""The scoring loop of `kgwatch watch`, and the life of the threads around it."""

import logging
import queue
import time
from collections.abc import Mapping, Sequence
from concurrent.futures import Future
from contextlib import suppress
from datetime import UTC, datetime

from kgwatch.adaptation.collector import Collector
from kgwatch.edge.camera import Camera
from kgwatch.edge.clock import WatchClock
from kgwatch.edge.delivery.notices import CameraNotices
from kgwatch.edge.delivery.outbox import Outbox
from kgwatch.edge.delivery.receivers import CameraReport
from kgwatch.edge.delivery.sender import Links, Sender
from kgwatch.edge.ingest.feed import Feed
from kgwatch.edge.ingest.feeds import Feeds
from kgwatch.edge.ingest.inbox import QueuedSample
from kgwatch.edge.journal import Journal
from kgwatch.edge.learner import Learner
from kgwatch.edge.memory import release_free_pages
from kgwatch.edge.site.loading import Plan
from kgwatch.edge.site.model import Site
from kgwatch.edge.store.database import State, StateError, fact
from kgwatch.edge.store.install import install, mend_versions
from kgwatch.edge.store.versions import DamagedVersion, in_force, load_version
from kgwatch.errors import KgwatchError
from kgwatch.inference.bundle import Bundle
from kgwatch.inference.detector import Detector

log = logging.getLogger(__name__)

_CHORES_EVERY_S, _RELEASE_EVERY_S, _CHECKPOINT_EVERY_S = 1.0, 15.0, 60.0
_DRAIN_S, _HANDOVER_S = 3.0, 0.5


class Watcher:
    """Needs a claimed state in which the bundle is installed."""

    def __init__(self, plan: Plan, state: State, links: Links) -> None:
        self.plan = plan
        self.state = state
        self.stopping = False
        """Set from any thread, or from a signal handler, to end `run`."""
        self.refusal: str | None = None
        """Why the box does not run as its site file now says."""
        self.version = 0
        self._checkpointed_s = 0.0
        self.heartbeat = self._release_at = time.monotonic()
        site, self._next_plan = plan.site, queue.SimpleQueue[tuple[Plan, Future[None]]]()
        self._detector = Detector(plan.bundle)
        self._feeds = Feeds(site.sources)
        self._inbox = self._feeds.inbox
        with state.reading() as db:
            clock_s, self._host_name = fact(db, "clock_s", 0.0), fact(db, "host_name")
            self._notices = CameraNotices(fact(db, "notices", {}))
        self._clock = WatchClock(clock_s, site.day_seconds, self._inbox.only_files)
        sender = Sender.open(site.delivery(self._host_name), links, state)
        self.journal = Journal(state, sender, self._clock, site)
        self.learner = self._learner()
        self.cameras = self._arrange_cameras(kept={})
        self._follow_graph()

    @property
    def bundle(self) -> Bundle:
        return self.plan.bundle

    @property
    def settings(self) -> Site:
        return self.plan.site

    @property
    def outbox(self) -> Outbox:
        return self.journal.sender.outbox

    def missions(self, camera: str) -> Sequence[str]:
        """Those chosen for it, and any that verdicts have added to the bundle's."""
        chosen, trained = self.settings.cameras.get(camera), self.bundle.missions
        added = [name for name in self._detector.graph_state.missions if name not in trained]
        return [*((chosen and chosen.missions) or trained), *added]

    def _learner(self) -> Learner | None:
        if not self.bundle.adapts_on_edge:
            log.warning("a %s bundle is scored but not adapted on the edge", self.bundle.method)
        adapts = self.settings.adapt and self.bundle.adapts_on_edge
        return Learner(self.bundle, self.state, self.settings.adaptation) if adapts else None

    def _arrange_cameras(self, kept: Mapping[str, Camera]) -> dict[str, Camera]:
        site = self.settings
        feeds = self._feeds.arrange(site.sources, self.plan.encoder.sampling, site.timeout_s)
        return {name: kept.get(name) or self._camera(feed) for name, feed in feeds.items()}

    def _camera(self, feed: Feed) -> Camera:
        site, name = self.settings, feed.source.name
        unwanted = dict.fromkeys(set(self.bundle.missions) - set(self.missions(name)), 0.0)
        collector = Collector(name, len(site.cameras), site.adaptation)
        sensitivity = site.cameras[name].sensitivity | unwanted
        return Camera(feed, self._detector, self.journal, collector, site.alerts(name), sensitivity)

    def run(self) -> None:
        """Watch until every source has ended or `stopping` is set."""
        self.journal.recover()
        self._follow_hours()
        self._feeds.start_new()
        try:
            self._adapt()  # an update that fell due before the last stop comes first
            while not self.stopping and not self._inbox.exhausted:
                self._score()
                self._adapt()
                if self._clock.elapsed_s - self._checkpointed_s >= _CHECKPOINT_EVERY_S:
                    self._checkpoint()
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
        encoder = self.plan.encoder

        def encode(queued: QueuedSample) -> Future[object] | None:
            return encoder.start(queued.sample) if queued.sampling is encoder.sampling else None

        taken = self._inbox.take(0.25, encode)
        if batch := [(name, q) for name, q in taken if q.sampling is encoder.sampling]:
            features = encoder.embed([queued.sample for _, queued in batch])
            for (name, queued), row in zip(batch, features, strict=True):
                self._clock.saw_video(queued.sample.time_s)
                self.cameras[name].observe(queued, row, self.version)
        for camera in self.cameras.values():
            # In this order: a feed queues its last sample before it stops streaming.
            if not (condition := camera.feed.condition).has_frames and not camera.lane.samples:
                camera.recorder.interrupt(cut_short=condition.state != "ended")

    def _adapt(self) -> None:
        if self.learner and self.learner.is_due(self._clock.now_s):
            self._checkpoint()
            self._mend()
            self.learner.start(self._clock.now_s)
            if self._inbox.only_files:
                self.learner.wait()  # Files can wait, and then a replay skips no day.
                self._follow_graph()

    def _chores(self) -> None:
        self.heartbeat = time.monotonic()
        if self.heartbeat >= self._release_at:
            self._release_at = self.heartbeat + _RELEASE_EVERY_S
            release_free_pages()
        self._follow_hours()
        self._report_cameras()
        if not self._next_plan.empty() and not (self.learner and self.learner.is_busy):
            plan, outcome = self._next_plan.get()
            try:
                self._change_plan(plan)
                outcome.set_result(None)
            except KgwatchError as error:
                outcome.set_exception(error)
        if self.outbox.has_changes or self.journal.problem:
            self.journal.save()
        try:
            self._follow_graph()
        except DamagedVersion:
            self._mend()
        except StateError as error:
            self.journal.problem = str(error)

    def _mend(self) -> None:
        with suppress(StateError), self.state.writing() as db:
            mend_versions(db, self.bundle)

    def _report_cameras(self) -> None:
        reports = []
        for name, camera in self.cameras.items():
            condition, event = camera.feed.condition, camera.recorder.event
            if camera.feed.source.live and (
                notice := self._notices.due(name, condition, time.monotonic())
            ):
                self.journal.sender.put(notice)
                self.journal.facts["notices"] = self._notices.latest
            alert, latest = event.mission if event else None, self._notices.latest.get(name)
            reports.append(CameraReport(name, self.missions(name), condition.sees, alert, latest))
        for route in self.outbox.routes.values():
            route.receiver.show(reports)

    def take_up(self, plan: Plan) -> None:
        """From another thread: return once the scoring loop runs by this plan."""
        self._next_plan.put((plan, outcome := Future[None]()))
        outcome.result()

    def _change_plan(self, plan: Plan) -> None:
        """A camera stays connected unless its source changes, and untouched unless it must."""
        site, is_new_bundle = plan.site, plan.bundle is not self.bundle
        kept = {
            name: camera
            for name, camera in self.cameras.items()
            if not is_new_bundle and _scoring(site, name) == _scoring(self.settings, name)
        }
        self._checkpoint()
        if self.journal.problem:
            raise KgwatchError(self.journal.problem)
        for name in self.cameras.keys() - kept:
            self.cameras[name].recorder.interrupt(cut_short=True)
        install(self.state, plan.bundle, plan.seed)
        self.plan, self.journal.settings = plan, site
        if is_new_bundle:
            self._detector = Detector(plan.bundle)
        self._change_sender()
        self.learner = self._learner()
        self.cameras = self._arrange_cameras(kept)
        self._follow_hours()
        self._feeds.start_new()
        self.version = 0
        self._follow_graph()

    def _change_sender(self) -> None:
        old, settings = self.journal.sender, self.settings.delivery(self._host_name)
        if settings != old.settings:
            old.outbox.drain(_HANDOVER_S)
            old.outbox.close()
            self.journal.save()
            self.journal.sender = Sender.open(settings, old.links, self.state)

    def _follow_hours(self) -> None:
        for name, camera in self.cameras.items():
            camera.on_duty = self.settings.is_on_duty(name, datetime.now(UTC))

    def _follow_graph(self) -> None:
        """Swap in the version in force, between two batches."""
        with self.state.reading() as db:
            if in_force(db) == self.version:
                return
            version = load_version(db)
        self._detector.graph_state = version.graph_state
        self.version = version.number
        log.info("scoring with graph version %d", version.number)

    def _checkpoint(self) -> None:
        self._checkpointed_s = self._clock.elapsed_s
        for camera in self.cameras.values():
            camera.checkpoint()
        self.journal.save()

    def _shut_down(self) -> None:
        self._feeds.stop()
        for camera in self.cameras.values():
            camera.recorder.interrupt(cut_short=camera.feed.condition.state != "ended")
            camera.stop_collecting()
        self.outbox.drain(_DRAIN_S)
        self.outbox.close()
        self._checkpoint()
        if self.learner:
            self.learner.wait()
        self._feeds.wait(1)


def _scoring(site: Site, camera: str) -> tuple[object, ...]:
    """All the settings that a camera's scoring rests on."""
    return (
        site.cameras.get(camera),
        site.authorities,
        site.false_alerts_per_hour,
        site.threshold,
        site.adaptation,
    )
