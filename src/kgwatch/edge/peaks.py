"""The peaks behind a camera's threshold, as the state and its verdicts have them."""

from array import array
from collections.abc import Sequence
from contextlib import suppress

from kgwatch.edge.journal import Journal
from kgwatch.edge.store.cameras import peaks_in_events, peaks_outside_events
from kgwatch.edge.store.database import StateError
from kgwatch.inference.alerts import PeakHistory
from kgwatch.inference.threshold import KEPT_BLOCKS


class StoredPeaks(PeakHistory):
    """Each peak is stored with the event that was open in its block, for a verdict to find.

    Only the few in events are read again: a week of the others would hold up scoring.
    """

    def __init__(self, camera: str, journal: Journal) -> None:
        self.event: str | None = None
        self._camera, self._journal = camera, journal
        self._in_events: list[tuple[float, int | None]] = []
        with journal.state.reading() as db:
            self._outside = array("d", peaks_outside_events(db, camera))

    def add(self, peak: float) -> None:
        self._journal.peaks[self._camera].append((peak, self.event))
        if not self.event:
            self._outside.append(peak)
        self.event = None

    def read(self) -> tuple[Sequence[float], Sequence[float]]:
        if any(event for _, event in self._journal.peaks.get(self._camera, ())):
            self._journal.save()
        with suppress(StateError), self._journal.state.reading() as db:
            self._in_events = peaks_in_events(db, self._camera)
        del self._outside[: max(0, len(self._outside) + len(self._in_events) - KEPT_BLOCKS)]
        unconfirmed = array("d", (peak for peak, verdict in self._in_events if verdict != 1))
        dismissed = [peak for peak, verdict in self._in_events if verdict == 0]
        return self._outside + unconfirmed, dismissed
