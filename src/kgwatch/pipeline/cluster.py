"""Running one function over many items, here or on a Dask cluster."""

import functools
import os
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import nullcontext
from multiprocessing.pool import ThreadPool
from typing import TypeVar

from kgwatch.errors import KgwatchError
from kgwatch.progress import progress
from kgwatch.telemetry import switch_off_telemetry

Item = TypeVar("Item")
Result = TypeVar("Result")

_MOST_THREADS = 8
_CONNECT_S = 10
_FIRST_WORKER_S = 120
_one_at_a_time = threading.Lock()


def map_over(
    function: Callable[[Item], Result],
    items: Sequence[Item],
    cluster: str | None,
    unit: str,
    thread_safe: bool = False,
) -> Iterator[Result]:
    """The results in the items' order. Dask gives a lost worker's items to the others."""
    if cluster:
        results = _on_cluster(functools.partial(_on_worker, function, thread_safe), items, cluster)
    else:
        results = _in_threads(function, items) if thread_safe else map(function, items)
    return progress(results, unit, len(items))


def _in_threads(function: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Result]:
    with ThreadPool(min(os.cpu_count() or 1, _MOST_THREADS)) as pool:
        yield from pool.imap(function, items)


def _on_cluster(
    function: Callable[[Item], Result], items: Sequence[Item], address: str
) -> Iterator[Result]:
    from distributed import Client, KilledWorker

    try:
        client = Client(address, timeout=_CONNECT_S, set_as_default=False)
    except (OSError, ValueError):
        raise KgwatchError(f"no Dask scheduler answers at {address}") from None
    with client:
        try:
            client.wait_for_workers(1, timeout=_FIRST_WORKER_S)
        except TimeoutError:
            raise KgwatchError(f"the Dask scheduler at {address} has no workers") from None
        waiting = deque(client.map(function, items, pure=False))
        try:
            while waiting:  # a future that is let go frees its worker's memory
                yield waiting.popleft().result()
        except KilledWorker as error:
            raise KgwatchError(f"workers keep dying, perhaps short of memory: {error}") from None
        except CancelledError:
            raise KgwatchError(f"lost the Dask scheduler at {address}") from None


def _on_worker(function: Callable[[Item], Result], thread_safe: bool, item: Item) -> Result:
    switch_off_telemetry()
    with nullcontext() if thread_safe else _one_at_a_time:
        return function(item)
