"""Starting a server that ends with the command that started it, even after `kill -9`.

The server's standard input is a pipe from that command, which the system closes when it dies.
"""

import atexit
import gc
import os
import runpy
import signal
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from urllib.request import OpenerDirector, ProxyHandler, build_opener

from kgwatch.errors import KgwatchError

HOST = "127.0.0.1"
_START_S, _STOP_S = 180, 20


def free_port(port: int = 0, advice: str = "") -> int:
    """`port`, if nothing else has it. The system chooses one for 0."""
    try:
        with socket.create_server((HOST, port)) as probe:
            return probe.getsockname()[1]
    except OSError as error:
        reason = os.strerror(error.errno or 0).lower()
        raise KgwatchError(
            f"cannot serve on port {port}: {reason}. Choose another with --port{advice}"
        ) from None


@contextmanager
def tethered_server(
    name: str,
    command: Sequence[str],
    variables: Mapping[str, str],
    health_url: str,
    meanwhile: Callable[[], object] = lambda: None,
) -> Iterator[subprocess.Popen[bytes]]:
    """Run `python -m COMMAND`, and enter once `health_url` answers."""
    with subprocess.Popen(
        [sys.executable, "-m", __name__, *command],
        env=os.environ | dict(variables),
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        start_new_session=True,  # so that after Ctrl-C the command can still talk to it
    ) as server:
        meanwhile()
        opener, deadline = build_opener(ProxyHandler({})), time.monotonic() + _START_S
        while not _answers(opener, health_url):
            if server.poll() is not None or time.monotonic() > deadline:
                raise KgwatchError(f"the {name} server did not start")
            time.sleep(0.05)
        yield server


def _answers(opener: OpenerDirector, url: str) -> bool:
    with suppress(OSError), opener.open(url, timeout=_STOP_S):
        return True
    return False


def _stop_when_let_go() -> None:
    os.read(sys.stdin.fileno(), 1)
    os.killpg(0, signal.SIGTERM)
    time.sleep(_STOP_S)
    os.killpg(0, signal.SIGKILL)


if __name__ == "__main__":
    threading.Thread(target=_stop_when_let_go, daemon=True).start()
    atexit.register(gc.freeze)
    del sys.argv[0]
    runpy.run_module(sys.argv[0], run_name="__main__", alter_sys=True)
