"""The Prefect server that flows report to: the user's own, or one started on loopback."""

import os
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

import httpx
from prefect import get_client
from prefect.settings import get_current_settings, temporary_settings

from kgwatch.errors import KgwatchError

_START_S = 180


def exit_on_sigterm() -> None:
    """Dying of the signal would skip the clean-up, and leave a server that we started running."""
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(128 + signal.SIGTERM))


def check_server() -> bool:
    """Whether the user has named a server. One that does not answer is an error."""
    url = get_current_settings().api.url
    if url and get_client(sync_client=True).api_healthcheck():
        place = httpx.URL(url).copy_with(userinfo=b"")
        raise KgwatchError(
            f"Prefect does not answer at {place}. Start it, or unset PREFECT_API_URL"
        )
    return bool(url)


@contextmanager
def scheduling_server(port: int) -> Iterator[str]:
    """Yield the address of a full server: the temporary one of `kgwatch run` has no scheduler."""
    if check_server():
        yield str(get_current_settings().ui_url)
        return
    with socket.socket() as probe:
        if probe.connect_ex(("127.0.0.1", port)) == 0:
            raise KgwatchError(
                f"port {port} is taken. Choose another with --port, or set PREFECT_API_URL if "
                "that is your Prefect server"
            )
    exit_on_sigterm()
    address = f"http://127.0.0.1:{port}"
    command = [sys.executable, "-m", "prefect", "server", "start", "--host", "127.0.0.1"]
    server = subprocess.Popen(
        [*command, "--port", str(port)],
        env=os.environ | {"PREFECT_API_URL": f"{address}/api"},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        start_new_session=True,  # so that Ctrl-C lets the schedule be paused before it stops
    )
    try:
        with temporary_settings({"api.url": f"{address}/api"}):
            _wait_for(server)
            yield address
    finally:
        server.terminate()
        server.wait()


def _wait_for(server: subprocess.Popen[bytes]) -> None:
    deadline = time.monotonic() + _START_S
    while get_client(sync_client=True).api_healthcheck():
        if server.poll() is not None or time.monotonic() > deadline:
            raise KgwatchError("the Prefect server did not start")
        time.sleep(0.5)
