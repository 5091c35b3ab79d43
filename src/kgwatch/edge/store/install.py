"""Bringing a bundle, or another box's adapted graph, into a state, and mending a damaged graph."""

import logging
import socket
import sqlite3
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np

from kgwatch.adaptation.words import words_of
from kgwatch.edge.store.aside import (
    BUNDLE_TABLES,
    bring_back,
    copy_aside,
    keep_aside_only,
    swap_encoder_rows,
)
from kgwatch.edge.store.database import State, fact, set_fact
from kgwatch.edge.store.versions import (
    DamagedVersion,
    Version,
    add_step,
    add_version,
    in_force,
    load_version,
    parents,
    remove_version,
)
from kgwatch.errors import KgwatchError
from kgwatch.inference.bundle import Bundle
from kgwatch.inference.detector import CameraState

log = logging.getLogger(__name__)

KEPT_BUNDLES = 5
"""How many earlier bundles can come back with all that was learned under them."""


def own_version(bundle: Bundle) -> Version:
    """The graph that a bundle was trained with, not yet numbered."""
    words = words_of(bundle, bundle.graph_state)
    return Version(0, bundle.id, None, bundle.graph_state, words, [])


@dataclass(frozen=True)
class Seed:
    """The graph in force on another box."""

    version: Version
    origin: str

    @classmethod
    def read(cls, folder: Path, bundle: Bundle) -> Self:
        with State.open(folder).reading() as db:
            version, box = load_version(db), fact(db, "box")
        if version.bundle != bundle.id:
            raise KgwatchError(
                f"the graph in {folder} belongs to bundle {version.bundle}, not to {bundle.id}"
            )
        return cls(version, f"version {version.number} of box {box}")


def install(state: State, bundle: Bundle, seed: Seed | None = None) -> None:
    """Put a sound graph of this bundle in force, whole or not at all. Nothing learned is lost.

    A seed is taken once, so that a restart does not undo later updates. If there is nothing to do,
    nothing is written, so a box starts on a full disk.
    """
    with state.writing() as db:
        if fact(db, "host_name") is None:
            set_fact(db, "host_name", socket.gethostname())  # A container's changes at each start.
        if fact(db, "bundle") != bundle.id:
            _change_bundle(db, bundle)
        _note_encoder(db, bundle)
        mend_versions(db, bundle)
        if seed and seed.origin not in (seeds := fact(db, "seeds", [])):
            version = add_version(db, replace(seed.version, parent=in_force(db)))
            add_step(db, "seeded", version, seed.origin)
            set_fact(db, "seeds", [*seeds, seed.origin])
            log.info("took over %s as version %d", seed.origin, version)


def mend_versions(db: sqlite3.Connection, bundle: Bundle) -> None:
    """Remove a bundle's damaged versions. The last good one takes over from the one in force."""
    damaged = [number for number in parents(db, bundle.id) if not _is_sound(db, number)]
    current = good = in_force(db)
    for number in damaged:
        log.warning("graph version %d is damaged in the state, and is removed", number)
        if (parent := parents(db)[number]) is None:
            parent = add_version(db, own_version(bundle))
        remove_version(db, number, parent)
        good = parent if good == number else good
    if good != current:
        add_step(db, "rollback", good, f"version {current} was found damaged")


def _is_sound(db: sqlite3.Connection, number: int) -> bool:
    try:
        load_version(db, number)
    except DamagedVersion:
        return False
    return True


def _change_bundle(db: sqlite3.Connection, bundle: Bundle) -> None:
    earlier = fact(db, "earlier_bundles", {})  # each with its last version, the latest last
    reason = f"bundle {bundle.id}"
    if (leaving := fact(db, "bundle")) is not None:
        reason += f" in place of {leaving}. {_carry_over(db, leaving, bundle)}"
        earlier[leaving] = last = in_force(db)
        if parents(db)[last] is not None:
            reason += (
                f". The adapted graph, version {last}, fits only the old bundle and is set "
                f"aside: `kgwatch explain --version {last} --export DIR` saves it for training"
            )
    if returning := earlier.pop(bundle.id, None) or max(parents(db, bundle.id), default=None):
        reason += f". Version {returning}, which this bundle last ran with, is in force again"
    earlier = dict(list(earlier.items())[-KEPT_BUNDLES:])
    set_fact(db, "earlier_bundles", earlier)
    add_step(db, "installed", returning or add_version(db, own_version(bundle)), reason)
    for table in BUNDLE_TABLES if returning else ():
        bring_back(db, bundle.id, table)
    keep_aside_only(db, [*earlier, *fact(db, "encoders", {})])
    set_fact(db, "bundle", bundle.id)
    set_fact(db, "adapted_s", fact(db, "clock_s", 0.0))
    log.info("installed %s", reason)


def _carry_over(db: sqlite3.Connection, leaving: str, bundle: Bundle) -> str:
    """Keep what the new bundle can read, set the rest aside, and say which."""
    encoders = fact(db, "encoders", {})
    # A format-1 state does not say what its encoder was, so its bundle stands for that.
    before = next(reversed(encoders), leaving)
    after, unnamed = _encoder_of(bundle), bundle.id in encoders
    swaps = before != after or unnamed
    for table in BUNDLE_TABLES:
        copy_aside(db, leaving, table, move=swaps)
    if swaps:
        swap_encoder_rows(db, before, bundle.id if unnamed else after)
        encoders.setdefault(before, None)
        if unnamed:
            encoders[after] = encoders.pop(bundle.id)
        set_fact(db, "encoders", encoders)
    if scaling := encoders.get(after):
        _rescale_baselines(db, np.array(scaling), bundle)
    if after in encoders:
        return "Events, verdicts and the cameras' past are kept"
    return "Events are kept. The cameras' past fits only the old encoder, and is set aside"


def _encoder_of(bundle: Bundle) -> str:
    """Bundle formats make rows of different widths from one encoder's output."""
    return f"{bundle.method} {bundle.spec.id} {len(bundle.normalizer.centre)}"


def _note_encoder(db: sqlite3.Connection, bundle: Bundle) -> None:
    """The encoders that stored features came from, the one in force last, with their scaling."""
    encoders, normalizer = fact(db, "encoders", {}), bundle.normalizer
    name, scaling = _encoder_of(bundle), [normalizer.centre.tolist(), normalizer.scale.tolist()]
    if list(encoders.items())[-1:] != [(name, scaling)]:
        others = [item for item in encoders.items() if item[0] != name]
        set_fact(db, "encoders", dict([*others[-KEPT_BUNDLES:], (name, scaling)]))


def _rescale_baselines(db: sqlite3.Connection, scaling: np.ndarray, bundle: Bundle) -> None:
    """A baseline is relative to its bundle's normal. Segments are relative to their baseline."""
    (centre, scale), new = scaling, bundle.normalizer
    for name, body in db.execute("SELECT name, normal FROM cameras").fetchall():
        if camera := read_baseline(body):
            raw = camera.baseline.mean / scale + centre
            camera.baseline.mean = ((raw - new.centre) * new.scale).astype(np.float32)
            db.execute("UPDATE cameras SET normal = ? WHERE name = ?", (camera.to_bytes(), name))


def read_baseline(body: bytes) -> CameraState | None:
    """`None` if it is damaged, which its format's own checksum shows."""
    try:
        return CameraState.from_bytes(body)
    except Exception:  # Damage surfaces as whatever zipfile or NumPy happen to raise.
        log.warning("a camera's stored baseline is damaged, and is learned anew")
        return None
