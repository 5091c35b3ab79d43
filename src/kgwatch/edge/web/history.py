"""The API for the graph's versions: what each changed and why, and restoring one."""

import io
import itertools
import sqlite3
from dataclasses import asdict
from typing import Any

from flask import Blueprint, Response, abort, request

from kgwatch.edge.describe import changes_in_words, draw_mission
from kgwatch.edge.store.events import evidence_of
from kgwatch.edge.store.versions import (
    HistoryEntry,
    in_force,
    load_version,
    parents,
    roll_back,
    steps,
)
from kgwatch.edge.watcher import Watcher
from kgwatch.edge.web.access import Access
from kgwatch.edge.web.events import event_json
from kgwatch.edge.web.requests import VersionChoice


def history_routes(watcher: Watcher, access: Access) -> Blueprint:
    routes = Blueprint("history", __name__)

    @routes.get("/api/history")
    def history() -> dict[str, Any]:
        with watcher.state.reading() as db:
            current, kept, own = in_force(db), parents(db), parents(db, watcher.bundle.id)
            entries, introduced = [], set()
            for step, repeats in _condensed_steps(db):
                is_new = step.version not in introduced and step.kind != "rollback" and not repeats
                introduced |= {step.version} if is_new else set()
                evidence = evidence_of(db, step.version) if is_new else []
                entries.append(
                    {
                        **{key: getattr(step, key) for key in ("number", "time", "kind")},
                        "version": step.version,
                        "reason": step.reason,
                        "repeats": repeats,
                        "new_version": is_new,
                        "kept": step.version in kept,
                        "restorable": step.version in own and step.version != current,
                        "changes": [asdict(change) for change in step.changes],
                        "gained_words": step.details.get("gained_words", []),
                        "evidence": [event_json(stored, access) for stored in evidence],
                    }
                )
        return {"version": current, "steps": entries[::-1]}

    @routes.get("/api/graph")
    def graph() -> dict[str, Any]:
        number = VersionChoice.from_query().version if request.args else None
        with watcher.state.reading() as db:
            version = load_version(db, number)
        graph_state = version.graph_state
        return {
            "version": version.number,
            "parent": version.parent,
            "missions": [
                {"title": title, "changes": changes_in_words(version, graph.mission)}
                for graph, title in zip(graph_state.grown, graph_state.titles, strict=True)
            ],
        }

    @routes.get("/api/graph/<int:version>/<int:mission>.png")
    def picture(version: int, mission: int) -> Response:
        with watcher.state.reading() as db:
            shown = load_version(db, version)
        if mission >= len(shown.graph_state.titles):
            abort(404, "This version has no such mission.")
        buffer = io.BytesIO()
        draw_mission(shown, mission).save(buffer, "PNG")
        return Response(buffer.getvalue(), mimetype="image/png")

    @routes.post("/api/rollback")
    def rollback() -> dict[str, Any]:
        version = VersionChoice.from_body().version
        with watcher.state.writing() as db:
            roll_back(db, version)
        return {"version": version}

    return routes


def _condensed_steps(db: sqlite3.Connection) -> list[tuple[HistoryEntry, int]]:
    """Oldest first. A run of checks that changed nothing is its last one and their number.

    A kept version whose own step has expired gets one without a time.
    """
    history = steps(db)
    made = {step.version for step in history if step.kind not in ("unchanged", "rollback")}
    condensed = []
    for version, parent in parents(db).items():
        if version not in made:
            reason = "the bundle's own graph" if parent is None else "its reason is no longer kept"
            step = HistoryEntry(
                -version, "", "adapted" if parent else "installed", version, reason, {}
            )
            condensed.append((step, 0))
    for unchanged, group in itertools.groupby(history, lambda step: step.kind == "unchanged"):
        run = list(group)
        condensed += [(run[-1], len(run))] if unchanged else [(step, 0) for step in run]
    return condensed
