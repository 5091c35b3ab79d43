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
    core: Core,
    path: Path,
    weights: str,
    options: Mapping[str, object],
    shape: list[int] | None,
    make: Callable[[], CompiledModel],
) -> CompiledModel:
    """For the CPU. `weights` is the SHA-256 of the model's weights, which a hit then never reads.

    An entry's name ends in its checksum. Without a cache, `make` does the work.
    """
    import openvino

    machine = [
        core.get_property("CPU", name) for name in ("FULL_DEVICE_NAME", "OPTIMIZATION_CAPABILITIES")
    ]
    checksums = file_hash(path), weights
    parts = checksums, shape, openvino.__version__, machine, os.environ.get("ONEDNN_MAX_CPU_ISA")
    key = hashlib.sha256(repr(parts).encode()).hexdigest()[:16]
    with suppress(OSError, RuntimeError, ValueError):
        for entry in _folder().glob(f"{key}.*"):
            blob = np.memmap(entry, mode="c")
            if entry.suffix == f".{zlib.crc32(blob.data):08x}":
                tensor = openvino.Tensor(blob, shared_memory=True)
                model = core.import_model(tensor, "CPU", dict(options))
                model.blob = blob  # It points into the mapped file, and does not keep it open.
                return model
            entry.unlink()
    model = make()
    if (file_hash(path), file_hash(path.with_suffix(".bin"))) != checksums:  # replaced meanwhile
        return model
    with suppress(OSError, RuntimeError):
        folder = _folder()
        model.export_model(content := io.BytesIO())
        with atomic_write(folder / f"{key}.{zlib.crc32(content.getbuffer()):08x}") as scratch:
            scratch.write_bytes(content.getbuffer())
        for entry in sorted(folder.glob("[!.]*"), key=os.path.getmtime)[:-KEPT]:
            entry.unlink()
    return model


def _folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "kgwatch", "compiled")
