"""Showing how far a long loop has come."""

import logging
import threading
import time
from collections.abc import Callable, Collection, Iterable, Iterator

from tqdm import tqdm

log = logging.getLogger(__name__)

tqdm.set_lock(threading.RLock())  # Its own lock starts a process to look after a semaphore.

_BAR_AFTER_S = 2
_LINE_EVERY_S = 20


def progress[Item](
    items: Iterable[Item],
    unit: str,
    total: int | None = None,
    reached: Callable[[Item], int] | None = None,
) -> Iterator[Item]:
    """The items, with a bar on a terminal and elsewhere a line now and then.

    `unit` says what is counted, such as "videos encoded". `reached` gives the count at an item,
    if it is not the items that are counted. A short loop shows nothing.
    """
    total = len(items) if isinstance(items, Collection) else total
    told = time.monotonic()
    with tqdm(desc=unit, total=total, delay=_BAR_AFTER_S, leave=False, disable=None) as bar:
        for number, item in enumerate(items, 1):
            yield item
            done = reached(item) if reached else number
            bar.update(done - bar.n)
            if bar.disable and time.monotonic() - told > _LINE_EVERY_S:
                log.info("  %s %s", f"{done} of {total}" if total else done, unit)
                told = time.monotonic()
        if not bar.disable:
            bar.close()
            bar.fp.write("\r")  # A bar inside another leaves the cursor at the line's end.
