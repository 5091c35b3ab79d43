"""Making glibc give freed memory back. Other C libraries need no telling."""

import ctypes
from functools import cache

_TRIM_THRESHOLD, _MMAP_THRESHOLD = -1, -3  # from <malloc.h>


@cache
def _libc() -> ctypes.CDLL:
    return ctypes.CDLL(None)


def keep_heaps_small() -> None:
    """Left alone, each thread's heap stays at its largest, and updates visit every heap in turn."""
    if mallopt := getattr(_libc(), "mallopt", None):
        mallopt(_MMAP_THRESHOLD, 512 * 1024)
        mallopt(_TRIM_THRESHOLD, 1024 * 1024)


def release_free_pages() -> None:
    """Those in the middle of a heap, which `free` never returns."""
    if trim := getattr(_libc(), "malloc_trim", None):
        trim(0)
