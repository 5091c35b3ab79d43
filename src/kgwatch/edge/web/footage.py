"""The API for the cameras' recent footage, and for marking an incident that was missed in it."""

import time
from dataclasses import replace
from datetime import datetime
from typing import Any

import numpy as np
from flask import Blueprint, Response, abort

from kgwatch.adaptation.segments import Segment
from kgwatch.edge.clock import wall_time
from kgwatch.edge.recent import RecentSample
from kgwatch.edge.recorder import Recorder
from kgwatch.edge.store.events import PendingEvent, find_event, save_event, set_verdict
from kgwatch.edge.watcher import Watcher
from kgwatch.edge.web.access import Access
from kgwatch.edge.web.events import event_json, known_missions
from kgwatch.edge.web.requests import CameraQuery, MissedIncident, spell_mission

LONGEST_INCIDENT_S = 30
_NEAR_S = 2.0


def footage_routes(watcher: Watcher, access: Access) -> Blueprint:
    routes = Blueprint("footage", __name__)

    def recorder_of(camera: str) -> Recorder:
        if (found := watcher.cameras.get(camera)) is None:
            abort(404, f"There is no camera {camera!r}.")
        return found.recorder

    @routes.get("/api/picture")
    def picture() -> Response:
        query = CameraQuery.from_query()
        recent = recorder_of(query.camera).recent
        frame = recent.latest
        if query.time:
            near = _samples_between(recent.samples(), query.time, query.time, _NEAR_S)
            due = _monotonic(query.time)
            sample = min(near, key=lambda sample: abs(sample.due - due))
            frames = recent.frames(sample.time_s - 0.01, sample.time_s + 0.01)
            frame = frames[0] if frames else None
        if frame is None:
            abort(404, f"There is no picture from {query.camera}.")
        return Response(frame.jpeg, mimetype="image/jpeg")

    @routes.get("/api/recent")
    def recent_scores() -> dict[str, Any]:
        samples = recorder_of(CameraQuery.from_query().camera).recent.samples()
        now = time.monotonic()
        return {"samples": [(wall_time(now - s.due), round(s.score, 5)) for s in samples]}

    @routes.post("/api/missed")
    def mark() -> tuple[dict[str, Any], int]:
        body = MissedIncident.from_body()
        if not 0 < (body.end - body.start).total_seconds() <= LONGEST_INCIDENT_S:
            abort(400, f"The end must be after the start, by at most {LONGEST_INCIDENT_S} s.")
        mission = spell_mission(body.mission, known_missions(watcher))
        recorder, state = recorder_of(body.camera), watcher.state
        samples = _samples_between(recorder.recent.samples(), body.start, body.end, 0.1)
        event = recorder.excerpt(samples[0].time_s, samples[-1].time_s)
        event = replace(event, mission=mission, title=mission, graph_version=watcher.version)
        now_s = watcher.journal.clock.now_s
        segment = Segment(body.camera, now_s, np.array([sample.features for sample in samples]))
        with state.writing() as db:
            save_event(db, state.folder, PendingEvent(event, now_s, segment.to_bytes(), "missed"))
            set_verdict(db, event.id, True, mission)
            return event_json(find_event(db, event.id), access), 201

    return routes


def _monotonic(moment: datetime) -> float:
    return moment.timestamp() - time.time() + time.monotonic()


def _samples_between(
    samples: list[RecentSample], start: datetime, end: datetime, margin_s: float
) -> list[RecentSample]:
    first, last = _monotonic(start) - margin_s, _monotonic(end) + margin_s
    if found := [sample for sample in samples if first <= sample.due <= last]:
        return found
    abort(404, "The box has no footage from that time.")
