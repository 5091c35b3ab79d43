"""The console's server: the page, its JSON API, the metrics and the health check."""

import logging
import socket
import threading
from typing import Any

from flask import Flask, Response, request
from flask.typing import ResponseReturnValue
from pydantic import ValidationError
from waitress import create_server
from werkzeug.exceptions import HTTPException

from kgwatch.edge.store.database import StateError
from kgwatch.edge.store.events import UnknownEvent
from kgwatch.edge.watcher import Watcher
from kgwatch.edge.web.access import Access
from kgwatch.edge.web.events import event_routes
from kgwatch.edge.web.footage import footage_routes
from kgwatch.edge.web.history import history_routes
from kgwatch.edge.web.status import metrics_text, problems, status
from kgwatch.errors import KgwatchError

log = logging.getLogger(__name__)

_METRICS_TYPE = "text/plain; version=0.0.4; charset=utf-8"
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' blob: data:; "
    "media-src 'self' blob:; frame-ancestors 'none'; base-uri 'none'; form-action 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


def serve(watcher: Watcher, access: Access, listener: socket.socket) -> None:
    """Serve on a background thread for the rest of the process's life."""
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)
    server = create_server(
        console_app(watcher, access),
        sockets=[listener],
        max_request_body_size=4096,
        clear_untrusted_proxy_headers=False,  # They grant nothing, and show that there is a proxy.
    )
    threading.Thread(target=server.run, daemon=True).start()
    host = f"[{access.address}]" if access.address.version == 6 else access.address
    url = f"http://{host}:{listener.getsockname()[1]}/"
    if access.own_token:
        log.info("to sign in, open %s#token=%s", url, access.token)
    log.info("review page at %s", url)


def console_app(watcher: Watcher, access: Access) -> Flask:
    app = Flask(__name__)
    app.before_request(lambda: access.check(request))

    @app.after_request
    def add_headers(response: Response) -> Response:
        for name, value in _HEADERS.items():
            response.headers.setdefault(name, value)
        response.headers["Cache-Control"] = "no-store"
        return response

    @app.get("/")
    def page() -> Response:
        return app.send_static_file("index.html")

    @app.get("/healthz")
    def health() -> ResponseReturnValue:
        found = problems(watcher)
        return {"healthy": not found, "problems": found}, 503 if found else 200

    @app.get("/metrics")
    def metrics() -> Response:
        return Response(metrics_text(watcher), content_type=_METRICS_TYPE)

    @app.get("/api/status")
    def box_status() -> dict[str, Any]:
        now = status(watcher)
        if "brief" in request.args:  # The timelines are nearly all of its size.
            now["cameras"] = [camera | {"timeline": []} for camera in now["cameras"]]
        return now

    for routes in (event_routes, footage_routes, history_routes):
        app.register_blueprint(routes(watcher, access))
    _explain_failures(app)
    return app


def _explain_failures(app: Flask) -> None:
    """Every failure is a JSON object whose `error` can be shown to a person."""

    @app.errorhandler(HTTPException)
    def refused(error: HTTPException) -> ResponseReturnValue:
        headers = [header for header in error.get_headers() if header[0] != "Content-Type"]
        return {"error": error.description}, error.code or 500, headers

    @app.errorhandler(ValidationError)
    def invalid(error: ValidationError) -> ResponseReturnValue:
        fault = error.errors()[0]
        return {"error": f"{fault['loc'][0] if fault['loc'] else 'the body'}: {fault['msg']}"}, 400

    @app.errorhandler(KgwatchError)
    def failed(error: KgwatchError) -> ResponseReturnValue:
        return {"error": str(error)}, {StateError: 503, UnknownEvent: 404}.get(type(error), 409)
