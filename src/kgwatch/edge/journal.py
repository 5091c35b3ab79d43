"""Everything that the scoring thread writes to the state, kept in memory while it cannot."""

import logging
import sqlite3
from collections import defaultdict, deque
from dataclasses import replace

from kgwatch.adaptation.settings import DAY_S
from kgwatch.edge.clock import WatchClock
from kgwatch.edge.delivery.sender import Sender
from kgwatch.edge.media import report_unclaimed
from kgwatch.edge.settings import WatchSettings
from kgwatch.edge.store.cameras import add_peaks, expire_cameras, save_camera
from kgwatch.edge.store.database import State, StateError, set_fact
from kgwatch.edge.store.events import (
    PendingEvent,
    claimed_media,
    expire_events,
    open_events,
    save_event,
)
from kgwatch.edge.store.segments import add_segments, expire_segments
from kgwatch.files import remove_scratch

log = logging.getLogger(__name__)

_MAX_UNSAVED = 1000  # events, segments, and peaks of each camera


class Journal:
    def __init__(
        self, state: State, sender: Sender, clock: WatchClock, settings: WatchSettings
    ) -> None:
        self.state = state
        self.clock = clock
        self.problem: str | None = None
        self.segments: deque[bytes] = deque(maxlen=_MAX_UNSAVED)
        self.peaks: defaultdict[str, deque[tuple[float, str | None]]] = defaultdict(
            lambda: deque(maxlen=_MAX_UNSAVED)
        )
        self.cameras: dict[str, tuple[float, bytes]] = {}
        """Each camera's stream time and its idea of normal."""
        self._entries: dict[str, PendingEvent] = {}
        self.facts: dict[str, object] = {}
        self.sender = sender
        self.settings = settings

    def recover(self) -> None:
        """End the events that a crash left open, and delete the files that it left half written."""
        with self.state.reading() as db:
            unfinished = open_events(db)
            claimed = claimed_media(db)
        remove_scratch(self.state.media)
        report_unclaimed(self.state.media, claimed)
        for event in unfinished:
            ended = replace(event, type="end", sequence=event.sequence + 1, interrupted=True)
            if (self.state.folder / event.clip_name).is_file():
                ended = replace(ended, clip=event.clip_name)
            self.report(PendingEvent(ended, self.clock.now_s))

    def report(self, entry: PendingEvent) -> None:
        """Store an event's message and then, if it is an alert, send it."""
        self._entries[entry.event.id] = entry
        if len(self._entries) > _MAX_UNSAVED:
            del self._entries[next(iter(self._entries))]
        if entry.kind == "alert":
            self.sender.put_event(entry.event)
        self.save()

    def save(self) -> None:
        try:
            with self.sender.outbox.saving(self.state) as db:
                expired = self._write(db)
        except StateError as error:
            if self.problem is None:
                log.warning("%s. Scoring and alerts go on, unrecorded until there is room", error)
            self.problem = str(error)
            return
        if self.problem:
            log.info("the state is being written again")
        self.problem = None
        for unsaved in (self._entries, self.segments, self.peaks, self.cameras, self.facts):
            unsaved.clear()
        for name in expired:
            (self.state.folder / name).unlink(missing_ok=True)

    def _write(self, db: sqlite3.Connection) -> list[str]:
        now_s, settings = self.clock.now_s, self.settings
        for name, value in (self.facts | {"clock_s": now_s}).items():
            set_fact(db, name, value)
        for entry in self._entries.values():
            save_event(db, self.state.folder, entry)
        for name, peaks in self.peaks.items():
            add_peaks(db, name, peaks)
        for name, (time_s, normal) in self.cameras.items():
            save_camera(db, name, now_s, time_s, normal)
        add_segments(db, now_s, self.segments)
        if not self.cameras:
            return []
        oldest_s = now_s - settings.keep_days * DAY_S
        expire_segments(db, now_s, settings.adaptation)
        expire_cameras(db, oldest_s)
        return expire_events(db, oldest_s, settings.keep_mb * 1e6)
