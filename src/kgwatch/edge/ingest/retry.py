"""Connecting to a camera again and again, at growing intervals."""

import threading
import time
from collections.abc import Iterator

STEADY_S = 10.0
_FIRST_RETRY_S, _LONGEST_RETRY_S = 0.5, 30.0


def attempts(stop: threading.Event, timeout_s: float) -> Iterator[None]:
    """Yields whenever it is time to connect. A connection that lasted resets the interval."""
    retry_s = _FIRST_RETRY_S
    while True:
        began = time.monotonic()
        yield
        if time.monotonic() - began > STEADY_S + 2 * timeout_s:
            retry_s = _FIRST_RETRY_S
        if stop.wait(retry_s):
            return
        retry_s = min(2 * retry_s, _LONGEST_RETRY_S)
