"""Timing two things in turn, so that both meet the same machine."""

import os
import statistics
import subprocess
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Cost:
    cpu_s: float
    wall_s: float
    peak_mb: float


def cpu_of(work: Callable[[], object], times: int = 1) -> float:
    started = time.process_time()
    for _ in range(times):
        work()
    return (time.process_time() - started) / times


def command(*arguments: object, cwd: Path | None = None, **variables: str) -> Cost:
    """The cost of a command and of the children that it waited for. It must succeed."""
    started = time.perf_counter()
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    words = list(map(str, arguments))
    process = subprocess.Popen(words, cwd=cwd, env=os.environ | variables, **quiet)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise subprocess.CalledProcessError(status, words)
    wall_s = time.perf_counter() - started
    return Cost(usage.ru_utime + usage.ru_stime, wall_s, usage.ru_maxrss / 1024)


def report(name: str, pairs: Sequence[tuple[float, float]], unit: str = "s") -> None:
    """The ratio of the first total to the second, and the range of the pairs' own ratios."""
    first, second = map(statistics.mean, zip(*pairs, strict=True))
    ratios = [a / b for a, b in pairs]
    spread = f" ({min(ratios):.3g} to {max(ratios):.3g})" if len(pairs) > 1 else ""
    print(f"{name}: {first / second:.3g}x{spread}; {first:.3g} / {second:.3g} {unit}", flush=True)
