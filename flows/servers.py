"""The Prefect server that flows report to: the user's own, or one started on loopback."""

import logging
import os
import signal
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from functools import partial
from importlib import import_module
from typing import Any

import httpx
from prefect import get_client
from prefect.events.worker import EventsWorker
from prefect.logging.handlers import APILogWorker
from prefect.settings import get_current_settings, temporary_settings

from kgwatch.errors import KgwatchError
from kgwatch.pipeline.tether import HOST, free_port, tethered_server

_SENDING_S, _LAST_WORDS_S = 20, 3


@contextmanager
def server_for_one_run() -> Iterator[None]:
    """A server that is started here has no UI and no scheduler, but keeps the run's history."""
    logging.raiseExceptions = False  # or each log line that is not delivered gets an error
    factory = ["uvicorn", "--factory", f"{__name__}:temporary_app", "--log-level", "critical"]
    with nullcontext() if _has_own_server() else _started(factory, free_port()):
        try:
            yield
        except httpx.TransportError, RuntimeError:
            if get_client(sync_client=True).api_healthcheck():
                _cut_the_exit_short()
                raise KgwatchError(
                    f"Prefect stopped answering at {_place()}. Finished stages are kept: once it "
                    "is back, run this command again"
                ) from None
            raise


@contextmanager
def scheduling_server(port: int) -> Iterator[str]:
    """Yield the address of a full server's UI."""
    if _has_own_server():
        yield str(get_current_settings().ui_url)
        return
    free_port(port, ", or set PREFECT_API_URL if that is your Prefect server")
    with _started(["prefect", "server", "start"], port):
        yield f"http://{HOST}:{port}"


def temporary_app() -> Any:
    from prefect.server.api.server import create_app

    return create_app(ephemeral=True, final=True)


def _has_own_server() -> bool:
    """Whether the user has named a server. One that does not answer is an error."""
    # Dying of the signal would leave the run marked as running for ever.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(128 + signal.SIGTERM))
    url = get_current_settings().api.url
    if url and get_client(sync_client=True).api_healthcheck():
        raise KgwatchError(
            f"Prefect does not answer at {_place()}. Start it, or unset PREFECT_API_URL"
        )
    return bool(url)


def _cut_the_exit_short() -> None:
    """At exit, Prefect would go on trying to send each of its events for a minute or more."""
    timer = threading.Timer(_LAST_WORDS_S, os._exit, [1])
    timer.daemon = True
    timer.start()


def _place() -> httpx.URL:
    return httpx.URL(str(get_current_settings().api.url)).copy_with(userinfo=b"")


@contextmanager
def _started(command: Sequence[str], port: int) -> Iterator[None]:
    api, command = f"http://{HOST}:{port}/api", [*command, "--host", HOST, "--port", str(port)]
    # The server takes about as long to start as torch and PyG take to import.
    meanwhile = partial(import_module, "kgwatch.training.loop")
    with (
        tethered_server("Prefect", command, {"PREFECT_API_URL": api}, f"{api}/health", meanwhile),
        temporary_settings({"api.url": api}),
    ):
        try:
            yield
        finally:
            for worker in (EventsWorker, APILogWorker):
                worker.drain_all(timeout=_SENDING_S, at_exit=False)
