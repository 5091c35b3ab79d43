"""Keeping compiled encoders between runs, since compiling one is most of a command's start.

OpenVINO's own cache grows with each copy of a bundle, and would run a damaged entry.
"""

import hashlib
import io
import os
import zlib
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from kgwatch.files import atomic_write, file_hash

if TYPE_CHECKING:
    from openvino import CompiledModel, Core

KEPT = 3


def cached(
    core: "Core",
    path: Path,
    shape: list[int] | None,
    options: Mapping[str, object],
    make: Callable[[], "CompiledModel"],
) -> "CompiledModel":
    """For the CPU. An entry's name ends in its checksum. Without a cache, `make` does the work."""
    import openvino

    machine = [
        core.get_property("CPU", name) for name in ("FULL_DEVICE_NAME", "OPTIMIZATION_CAPABILITIES")
    ]
    checksums = _checksums(path)
    parts = checksums, shape, openvino.__version__, machine, os.environ.get("ONEDNN_MAX_CPU_ISA")
    key = hashlib.sha256(repr(parts).encode()).hexdigest()[:16]
    with suppress(OSError, RuntimeError):
        for entry in _folder().glob(f"{key}.*"):
            blob = np.fromfile(entry, np.uint8)
            if entry.suffix == f".{zlib.crc32(blob.data):08x}":
                return core.import_model(openvino.Tensor(blob), "CPU", dict(options))
            entry.unlink()
    model = make()
    if _checksums(path) != checksums:  # The bundle was replaced meanwhile.
        return model
    with suppress(OSError, RuntimeError):
        folder = _folder()
        model.export_model(content := io.BytesIO())
        with atomic_write(folder / f"{key}.{zlib.crc32(content.getbuffer()):08x}") as scratch:
            scratch.write_bytes(content.getbuffer())
        for entry in sorted(folder.glob("[!.]*"), key=os.path.getmtime)[:-KEPT]:
            entry.unlink()
    return model


def _checksums(path: Path) -> list[str]:
    return [file_hash(path.with_suffix(kind)) for kind in (".xml", ".bin")]


def _folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "kgwatch", "compiled")
