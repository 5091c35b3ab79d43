"""Bringing a bundle, or another box's adapted graph, into a state."""

import logging
import sqlite3
from dataclasses import replace
from pathlib import Path

from kgwatch.adaptation.words import words_of
from kgwatch.edge.store.database import State, fact, set_fact
from kgwatch.edge.store.versions import (
    Version,
    add_step,
    add_version,
    in_force,
    load_version,
    parents,
    steps,
)
from kgwatch.errors import KgwatchError
from kgwatch.inference.bundle import Bundle

log = logging.getLogger(__name__)


def own_version(bundle: Bundle) -> Version:
    """The graph that a bundle was trained with, not yet numbered."""
    words = words_of(bundle, bundle.graph_state)
    return Version(0, bundle.id, None, bundle.graph_state, bundle.normal_scores, words, [])


def install(state: State, bundle: Bundle) -> None:
    """Make a graph of this bundle the one in force. Events and history stay as they are."""
    with state.reading() as db:
        if fact(db, "bundle") == bundle.id:
            return
    with state.writing() as db:
        reason = f"bundle {bundle.id}" + _set_aside(db)
        stored = parents(db, bundle.id)
        if earlier := [step.version for step in steps(db) if step.version in stored]:
            version = earlier[-1]
            reason += f". Version {version}, which this bundle last ran with, is in force again"
        else:
            version = add_version(db, own_version(bundle))
        add_step(db, "installed", version, reason)
        set_fact(db, "bundle", bundle.id)
        set_fact(db, "adapted_s", fact(db, "clock_s", 0.0))
    log.info("installed %s", reason)


def _set_aside(db: sqlite3.Connection) -> str:
    """Forget what only the previous bundle's models can read, and say so."""
    if fact(db, "bundle") is None:
        return ""
    for table in ("segments", "cameras", "peaks"):
        db.execute(f"DELETE FROM {table}")
    db.execute("UPDATE events SET segment = NULL")
    previous = load_version(db)
    said = f" in place of {previous.bundle}. Events are kept, and cameras learn their normal anew"
    if previous.parent is not None:
        said += (
            f". The adapted graph, version {previous.number}, fits only the old bundle and is "
            f"set aside: `kgwatch explain --version {previous.number} --export DIR` saves it for "
            "training"
        )
    return said


def seed(state: State, other_folder: Path) -> None:
    """Take over the graph in force on another box, once: a restart does not undo later updates."""
    with State.open(other_folder).reading() as db:
        theirs, box = load_version(db), fact(db, "box")
    origin = f"version {theirs.number} of box {box}"
    with state.reading() as db:
        bundle, seeds = fact(db, "bundle"), fact(db, "seeds", [])
    if theirs.bundle != bundle:
        raise KgwatchError(
            f"the graph in {other_folder} belongs to bundle {theirs.bundle}, not to {bundle}"
        )
    if origin in seeds:
        return
    with state.writing() as db:
        version = add_version(db, replace(theirs, parent=in_force(db)))
        add_step(db, "seeded", version, origin)
        set_fact(db, "seeds", [*seeds, origin])
    log.info("took over %s as version %d", origin, version)
