"""Writing files and folders whole or not at all, and hashing them."""

import errno
import functools
import hashlib
import json
import os
import shutil
import time
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_DAY_S = 86_400
_ID_DIGITS = 12
_NEARLY_FULL_BYTES = 2**16


@contextmanager
def atomic_write(path: Path) -> Iterator[Path]:
    """Yield a scratch path that replaces `path` if the block succeeds."""
    with _scratch_beside(path) as scratch:
        yield scratch
        scratch.replace(path)


@contextmanager
def atomic_folder(path: Path) -> Iterator[Path]:
    """Yield an empty scratch folder that replaces `path` if the block succeeds."""
    with _scratch_beside(path) as scratch:
        scratch.mkdir()
        yield scratch
        previous = _scratch_name(path)
        if path.exists():
            path.rename(previous)
        scratch.rename(path)
        _remove(previous)


def remove_scratch(folder: Path, older_than_s: float = 0) -> None:
    """Remove what killed writers left in a folder."""
    for scratch in folder.glob(f".{'[0-9a-f]' * _ID_DIGITS}.partial*"):
        with suppress(OSError):
            if not older_than_s or time.time() - scratch.lstat().st_ctime > older_than_s:
                _remove(scratch)


@contextmanager
def naming_a_full_disk(path: Path) -> Iterator[None]:
    """Libraries report a full disk in many ways, and few say what they were writing."""
    try:
        yield
    except Exception as error:
        code = error.errno if isinstance(error, OSError) else None
        if code not in (errno.ENOSPC, errno.EDQUOT):
            if not path.parent.is_dir() or shutil.disk_usage(path.parent).free > _NEARLY_FULL_BYTES:
                raise
            code = errno.ENOSPC
        elif getattr(error, "filename", None) and ".partial" not in str(error):
            raise
        raise OSError(code, os.strerror(code), str(path.absolute())) from error


@contextmanager
def _scratch_beside(path: Path) -> Iterator[Path]:
    path.parent.mkdir(parents=True, exist_ok=True)
    _tidy_once(path.parent.absolute(), day=int(time.time() // _DAY_S))
    scratch = _scratch_name(path)
    try:
        with naming_a_full_disk(path):
            yield scratch
    finally:
        _remove(scratch)


@functools.lru_cache(maxsize=1024)
def _tidy_once(folder: Path, day: int) -> None:
    """Another process may be writing here too, so only old scratch is known to be abandoned."""
    remove_scratch(folder, older_than_s=_DAY_S)


def _scratch_name(path: Path) -> Path:
    return path.with_name(f".{uuid.uuid4().hex[:_ID_DIGITS]}.partial{path.suffix}")


def _remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path, ignore_errors=True)
    else:
        path.unlink(missing_ok=True)


def keep_out_of_git(folder: Path, patterns: Iterable[str]) -> None:
    """By name, since the folder may hold a user's own files too."""
    with (folder / ".gitignore").open("a+", errors="replace") as file:
        file.seek(0)
        listed = file.read().splitlines()
        if missing := [name for name in ("/.gitignore", *patterns) if name not in listed]:
            file.write("\n".join(["", *missing, ""]))


def write_json(path: Path, content: object) -> None:
    """Write strict JSON: an undefined figure is `None`, never NaN."""
    text = json.dumps(content, indent=2, ensure_ascii=False, allow_nan=False)
    with atomic_write(path) as scratch:
        scratch.write_text(text + "\n", encoding="utf-8")


def file_hash(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
