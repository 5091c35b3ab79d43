"""Running one function over many items, here or on a Dask cluster."""

import functools
import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import nullcontext
from contextvars import ContextVar
from multiprocessing.pool import ThreadPool
from typing import Any

from kgwatch.errors import KgwatchError
from kgwatch.progress import progress
from kgwatch.telemetry import switch_off_telemetry

type AsTask = Callable[[str, Callable[[], Any]], Any]
AS_TASK: ContextVar[AsTask | None] = ContextVar("as_task", default=None)
"""A flow sets this to a function that does a titled piece of work as one of its tasks."""

_MOST_THREADS = 8
_CONNECT_S = 10
_FIRST_WORKER_S = 120
_one_at_a_time = threading.Lock()


def map_over[Item, Result](
    function: Callable[[Item], Result],
    items: Sequence[Item],
    cluster: str | None,
    unit: str,
    thread_safe: bool = False,
    title: Callable[[Item], str] | None = None,
) -> Iterator[Result]:
    """The results in the items' order. Dask gives a lost worker's items to the others.

    With a `title`, each item is a task of its own in the flow that is running, if one is.
    """
    if cluster:
        results = _on_cluster(functools.partial(_on_worker, function, thread_safe), items, cluster)
    else:
        results = _in_threads(function, items) if thread_safe else map(function, items)
    if title and (as_task := AS_TASK.get()):
        results = _as_tasks(as_task, map(title, items), results)
    return progress(results, unit, len(items))


def _as_tasks[Result](
    as_task: AsTask, titles: Iterable[str], results: Iterator[Result]
) -> Iterator[Result]:
    for title in titles:
        yield as_task(title, lambda: next(results))
    yield from results  # nothing is left, and this lets go of the cluster


def _in_threads[Item, Result](
    function: Callable[[Item], Result], items: Sequence[Item]
) -> Iterator[Result]:
    with ThreadPool(min(os.process_cpu_count() or 1, _MOST_THREADS)) as pool:
        yield from pool.imap(function, items)


def _on_cluster[Item, Result](
    function: Callable[[Item], Result], items: Sequence[Item], address: str
) -> Iterator[Result]:
    from distributed import Client, KilledWorker

    try:
        client = Client(address, timeout=_CONNECT_S, set_as_default=False)
    except OSError, ValueError:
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


def _on_worker[Item, Result](
    function: Callable[[Item], Result], thread_safe: bool, item: Item
) -> Result:
    switch_off_telemetry()
    with nullcontext() if thread_safe else _one_at_a_time:
        return function(item)
