"""Timing two things in turn, so that both meet the same machine."""

import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

# A child starts with its parent's peak memory, so a small process stands in between.
_MEASURE = """
import resource, subprocess, sys, time
started = time.perf_counter()
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, check=True)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(used.ru_utime + used.ru_stime, time.perf_counter() - started, used.ru_maxrss / 1024)
"""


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


def command(*arguments: object, cwd: Path | None = None) -> Cost:
    """The cost of a command and of the children that it waited for. It must succeed."""
    words = [sys.executable, "-c", _MEASURE, *map(str, arguments)]
    return Cost(*map(float, subprocess.check_output(words, cwd=cwd).split()))


def report(name: str, pairs: Sequence[tuple[float, float]], unit: str = "s") -> None:
    """The ratio of the first total to the second, and the range of the pairs' own ratios."""
    first, second = map(statistics.mean, zip(*pairs, strict=True))
    ratios = [a / b for a, b in pairs]
    spread = f" ({min(ratios):.3g} to {max(ratios):.3g})" if len(pairs) > 1 else ""
    print(f"{name}: {first / second:.3g}x{spread}; {first:.3g} / {second:.3g} {unit}", flush=True)
