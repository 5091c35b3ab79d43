"""The API for listing events, judging them and fetching their media."""

import io
from dataclasses import asdict
from typing import Any

from flask import Blueprint, Response, abort, request, send_from_directory
from werkzeug.exceptions import NotFound

from kgwatch.edge.media import write_clip
from kgwatch.edge.store.database import fact
from kgwatch.edge.store.events import (
    StoredEvent,
    find_event,
    mark_synced,
    set_verdict,
    unsynced_verdicts,
)
from kgwatch.edge.store.search import EventFilter, count_events, facets, list_events, missions_seen
from kgwatch.edge.watcher import Watcher
from kgwatch.edge.web.access import Access
from kgwatch.edge.web.requests import EventQuery, Receipt, SummaryQuery, Verdict, spell_mission


def event_json(stored: StoredEvent, access: Access) -> dict[str, Any]:
    fields = asdict(stored)
    return fields.pop("event") | fields | access.links("", stored.event)


def known_missions(watcher: Watcher) -> list[str]:
    with watcher.state.reading() as db:
        return list(dict.fromkeys([*watcher.bundle.missions, *missions_seen(db)]))


def event_routes(watcher: Watcher, access: Access) -> Blueprint:
    routes = Blueprint("events", __name__)

    @routes.get("/api/events")
    def events() -> dict[str, Any]:
        query = EventQuery.from_query()
        wanted = EventFilter(**query.model_dump(exclude={"before", "limit"}))
        with watcher.state.reading() as db:
            total, counts = facets(db, wanted)
            found = list_events(db, wanted, query.limit + 1, query.before) if total else []
        return {
            "events": [event_json(stored, access) for stored in found[: query.limit]],
            "more": len(found) > query.limit,
            "total": total,
            "counts": counts,
        }

    @routes.get("/api/events/<event_id>")
    def event(event_id: str) -> dict[str, Any]:
        with watcher.state.reading() as db:
            return event_json(find_event(db, event_id), access)

    @routes.post("/api/events/<event_id>/verdict")
    def judge(event_id: str) -> dict[str, Any]:
        body, mission = Verdict.from_body(), None
        if body.mission is not None:
            if not body.verdict:
                abort(400, "Only a confirmation can name a mission.")
            mission = spell_mission(body.mission, known_missions(watcher))
        with watcher.state.writing() as db:
            set_verdict(db, event_id, body.verdict, mission)
            return event_json(find_event(db, event_id), access)

    @routes.get("/api/missions")
    def missions() -> dict[str, Any]:
        return {"missions": known_missions(watcher)}

    @routes.get("/api/summary")
    def summary() -> dict[str, Any]:
        new = EventFilter(["alert"], verdict=["unreviewed"], after=SummaryQuery.from_query().after)
        with watcher.state.reading() as db:
            latest = list_events(db, new, 1)
            unsynced, unsynced_bytes = unsynced_verdicts(db)
            return {
                "counter": fact(db, "event_counter"),
                "new_alerts": count_events(db, new),
                "latest_alert": event_json(latest[0], access) if latest else None,
                "questions": count_events(db, EventFilter(["question"], verdict=["unreviewed"])),
                "unsynced": unsynced,
                "sync_overdue": unsynced_bytes > watcher.settings.keep_mb * 1e6,
            }

    @routes.post("/api/synced")
    def synced() -> dict[str, Any]:
        receipt = Receipt.from_body()
        with watcher.state.writing() as db:
            if receipt.box != fact(db, "box"):
                abort(409, f"This receipt is not for this box, {fact(db, 'box')}.")
            mark_synced(db, receipt.counter)
            return {"unsynced": unsynced_verdicts(db)[0]}

    @routes.get("/media/<name>")
    def media(name: str) -> Response:
        try:
            response = _clip_so_far(watcher, name) or send_from_directory(
                watcher.state.media.absolute(), name
            )
        except NotFound:
            abort(404, "The box no longer has this file: it has expired, or was deleted.")
        if "key" in request.args:
            response.headers["Cross-Origin-Resource-Policy"] = "cross-origin"
        return response

    return routes


def _clip_so_far(watcher: Watcher, name: str) -> Response | None:
    """The clip of an event that is still going on, which is newer than its file."""
    for camera in watcher.cameras.values():
        recorder = camera.recorder
        frames, event = list(recorder.clip), recorder.event
        if frames and event and event.clip_name == f"media/{name}":
            clip = io.BytesIO()
            write_clip(clip, frames, recorder.recent.rate)
            return Response(clip.getvalue(), mimetype="video/mp4")
    return None
