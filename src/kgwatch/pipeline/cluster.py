"""Running one function over many items, here or on a Dask cluster."""

import functools
import logging
import os
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager, nullcontext
from multiprocessing.pool import ThreadPool
from typing import TypeVar

from tqdm import tqdm

from kgwatch.errors import KgwatchError
from kgwatch.telemetry import switch_off_telemetry

Item = TypeVar("Item")
Result = TypeVar("Result")

log = logging.getLogger(__name__)

_MOST_THREADS = 8
_LINE_EVERY_S = 20
_CONNECT_S = 10
_FIRST_WORKER_S = 120
_one_at_a_time = threading.Lock()


def map_over(
    function: Callable[[Item], Result],
    items: Sequence[Item],
    cluster: str | None,
    unit: str,
    thread_safe: bool = False,
) -> list[Result]:
    """The results in the items' order. Dask gives a lost worker's items to the others."""
    with _progress(len(items), unit) as advance:
        if cluster:
            job = functools.partial(_on_worker, function, thread_safe)
            return _on_cluster(job, items, cluster, advance)
        results = []
        with ThreadPool(min(os.cpu_count() or 1, _MOST_THREADS)) as pool:
            for result in (pool.imap if thread_safe else map)(function, items):
                results.append(result)
                advance()
        return results


@contextmanager
def _progress(total: int, unit: str) -> Iterator[Callable[[], None]]:
    """A bar on a terminal, and elsewhere a line now and then."""
    done, told = 0, time.monotonic()

    def advance() -> None:
        nonlocal done, told
        done += 1
        bar.update()
        if bar.disable and time.monotonic() - told > _LINE_EVERY_S:
            log.info("  %d of %d %ss", done, total, unit)
            told = time.monotonic()

    with tqdm(total=total, unit=unit, leave=False, disable=None) as bar:
        yield advance


def _on_cluster(
    function: Callable[[Item], Result],
    items: Sequence[Item],
    address: str,
    advance: Callable[[], object],
) -> list[Result]:
    from distributed import Client, KilledWorker, as_completed

    try:
        client = Client(address, timeout=_CONNECT_S, set_as_default=False)
    except (OSError, ValueError):
        raise KgwatchError(f"no Dask scheduler answers at {address}") from None
    with client:
        try:
            client.wait_for_workers(1, timeout=_FIRST_WORKER_S)
        except TimeoutError:
            raise KgwatchError(f"the Dask scheduler at {address} has no workers") from None
        futures = client.map(function, items, pure=False)
        results = {}
        try:
            for future in as_completed(futures, loop=client.loop):
                results[future.key] = future.result()
                advance()
        except KilledWorker as error:
            raise KgwatchError(f"workers keep dying, perhaps short of memory: {error}") from None
        except CancelledError:
            raise KgwatchError(f"lost the Dask scheduler at {address}") from None
        return [results[future.key] for future in futures]


def _on_worker(function: Callable[[Item], Result], thread_safe: bool, item: Item) -> Result:
    switch_off_telemetry()
    with nullcontext() if thread_safe else _one_at_a_time:
        return function(item)
