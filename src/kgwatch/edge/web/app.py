"""The review page, its JSON interface, the metrics and the health check."""

import io
import logging
import socket
import threading
from dataclasses import asdict
from typing import Any

from flask import Flask, Response, abort, request, send_from_directory
from flask.typing import ResponseReturnValue
from waitress import create_server

from kgwatch.edge.describe import changes_in_words, draw_mission, step_in_words
from kgwatch.edge.store.database import StateError
from kgwatch.edge.store.events import latest_events, set_verdict
from kgwatch.edge.store.versions import load_version, parents, roll_back, steps
from kgwatch.edge.watcher import Watcher
from kgwatch.edge.web.access import Access
from kgwatch.edge.web.status import metrics_text, problems, status
from kgwatch.errors import KgwatchError

log = logging.getLogger(__name__)

_EVENTS_A_PAGE = 12
_STEPS_SHOWN = 30
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; frame-ancestors 'none'; base-uri 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


def serve(watcher: Watcher, access: Access, listener: socket.socket) -> None:
    """Serve on a background thread for the rest of the process's life."""
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)
    server = create_server(
        review_app(watcher, access), sockets=[listener], max_request_body_size=4096
    )
    threading.Thread(target=server.run, daemon=True).start()
    host = f"[{access.address}]" if access.address.version == 6 else access.address
    log.info("review page at http://%s:%d/", host, listener.getsockname()[1])


def review_app(watcher: Watcher, access: Access) -> Flask:
    app = Flask(__name__)
    app.before_request(lambda: access.check(request))

    @app.after_request
    def add_headers(response: Response) -> Response:
        response.headers.update(_HEADERS)
        return response

    @app.errorhandler(KgwatchError)
    def explain_failure(error: KgwatchError) -> ResponseReturnValue:
        return {"error": str(error)}, 503 if isinstance(error, StateError) else 409

    @app.get("/")
    def page() -> Response:
        return app.send_static_file("index.html")

    _add_monitoring(app, watcher)
    _add_events(app, watcher)
    _add_graph(app, watcher)
    return app


def _add_monitoring(app: Flask, watcher: Watcher) -> None:
    @app.get("/healthz")
    def health() -> ResponseReturnValue:
        found = problems(watcher)
        return {"healthy": not found, "problems": found}, 503 if found else 200

    @app.get("/metrics")
    def metrics() -> Response:
        return Response(
            metrics_text(watcher), content_type="text/plain; version=0.0.4; charset=utf-8"
        )

    @app.get("/api/status")
    def box_status() -> dict[str, Any]:
        return status(watcher)


def _add_events(app: Flask, watcher: Watcher) -> None:
    @app.get("/api/events")
    def events() -> dict[str, Any]:
        skip = request.args.get("page", 0, type=int) % 2**32 * _EVENTS_A_PAGE
        with watcher.state.reading() as db:
            found = latest_events(db, skip + _EVENTS_A_PAGE + 1)[skip:]
        shown = [{**asdict(event), "verdict": verdict} for event, verdict in found]
        return {"events": shown[:_EVENTS_A_PAGE], "more": len(shown) > _EVENTS_A_PAGE}

    @app.post("/api/events/<event_id>/verdict")
    def judge(event_id: str) -> dict[str, Any]:
        verdict = _posted("verdict", bool | None)
        with watcher.state.writing() as db:
            set_verdict(db, event_id, verdict)
        return {"verdict": verdict}

    @app.get("/media/<name>")
    def media(name: str) -> Response:
        return send_from_directory(watcher.state.media.absolute(), name)


def _add_graph(app: Flask, watcher: Watcher) -> None:
    @app.get("/api/graph")
    def graph() -> dict[str, Any]:
        with watcher.state.reading() as db:
            version, kept = load_version(db), parents(db, watcher.bundle.id)
            history = steps(db, _STEPS_SHOWN)
        graph_state = version.graph_state
        return {
            "version": version.number,
            "parent": version.parent,
            "missions": [
                {"title": title, "changes": changes_in_words(version, graph.mission)}
                for graph, title in zip(graph_state.graphs, graph_state.titles, strict=True)
            ],
            "history": [
                {
                    "number": step.number,
                    "time": step.time,
                    "version": step.version,
                    "text": step_in_words(step),
                    "restorable": step.version in kept
                    and step.version != version.number
                    and step.kind in ("installed", "seeded", "adapted"),
                }
                for step in reversed(history)
            ],
        }

    @app.get("/api/graph/<int:version>/<int:mission>.png")
    def picture(version: int, mission: int) -> Response:
        with watcher.state.reading() as db:
            shown = load_version(db, version)
        if mission >= len(shown.graph_state.graphs):
            abort(404)
        buffer = io.BytesIO()
        draw_mission(shown, mission).save(buffer, "PNG")
        return Response(buffer.getvalue(), mimetype="image/png")

    @app.post("/api/rollback")
    def rollback() -> dict[str, Any]:
        version = _posted("version", int)
        with watcher.state.writing() as db:
            roll_back(db, version)
        return {"version": version}


def _posted(key: str, kind: Any) -> Any:
    """A field of the JSON body. A form, which any site could post, is refused by its type."""
    body = request.get_json()
    if not isinstance(body, dict) or key not in body or not isinstance(body[key], kind):
        abort(400, f"The body must be a JSON object with a valid `{key}`.")
    return body[key]
