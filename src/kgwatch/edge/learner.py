"""Running the adapter on the stored segments, and recording what it decided."""

import logging
import threading
from dataclasses import asdict, replace
from typing import Any

from kgwatch.adaptation.adapter import make_rule
from kgwatch.adaptation.changes import changes_between
from kgwatch.adaptation.settings import AdaptSettings
from kgwatch.adaptation.words import words_of
from kgwatch.edge.store.database import State, StateError, fact, set_fact
from kgwatch.edge.store.events import add_evidence, ask
from kgwatch.edge.store.segments import discard_clips, load_memory
from kgwatch.edge.store.versions import add_step, add_version, in_force, load_version
from kgwatch.inference.bundle import Bundle

log = logging.getLogger(__name__)


class Learner:
    """Updates run on a thread of their own, and reach the scorer only through the state."""

    def __init__(self, bundle: Bundle, state: State, settings: AdaptSettings) -> None:
        self.problem: str | None = None
        self._bundle = bundle
        self._state = state
        self._settings = settings
        self._rule = make_rule(bundle, settings)
        self._thread: threading.Thread | None = None
        with state.reading() as db:
            self._last_s: float = fact(db, "adapted_s")

    @property
    def is_busy(self) -> bool:
        return self._thread is not None and self._thread.is_alive()

    def is_due(self, now_s: float) -> bool:
        return not self.is_busy and now_s >= self._last_s + self._settings.period_s

    def start(self, now_s: float) -> None:
        self._last_s = now_s - (now_s - self._last_s) % self._settings.period_s
        self._thread = threading.Thread(target=self._run, args=(now_s,))
        self._thread.start()

    def wait(self) -> None:
        if self._thread:
            self._thread.join()

    def _run(self, now_s: float) -> None:
        try:
            self._update(now_s)
            self.problem = None
        except Exception as error:
            self.problem = f"the last update failed, so the graph stays as it was: {error}"
            log.warning("%s", self.problem, exc_info=not isinstance(error, StateError))

    def _update(self, now_s: float) -> None:
        bundle = self._bundle
        log.info("looking for a new trend")
        with self._state.reading() as db:
            before = load_version(db)
            memory = load_memory(db, now_s)
        update = self._rule.update(before.graph_state, memory)
        after = update.graph_state
        words = words_of(bundle, after, self._settings.metric) if update.accepted else {}
        details: dict[str, Any] = {"segments": len(memory.usual) + len(memory.moments)}
        with self._state.writing() as db:
            set_fact(db, "adapted_s", self._last_s)
            ask(db, update.questions)
            discard_clips(db, memory, self._settings)
            if (current := in_force(db)) != before.number:
                add_step(db, "unchanged", current, "a rollback came first", **details)
                return
            if not update.accepted:
                add_step(db, "unchanged", current, update.reason, **details)
            else:
                drift = changes_between(bundle.graph_state, after)
                version = add_version(
                    db, replace(before, parent=current, graph_state=after, words=words, drift=drift)
                )
                add_evidence(db, version, update.evidence)
                details["changes"] = list(map(asdict, changes_between(before.graph_state, after)))
                details["gained_words"] = list(update.gained_words)
                add_step(db, "adapted", version, update.reason, **details)
        log.info("update %s: %s", "accepted" if update.accepted else "declined", update.reason)
