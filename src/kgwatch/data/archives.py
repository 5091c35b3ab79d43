"""Reading NumPy archives that may be damaged or hold something else."""

import zipfile
import zlib
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from kgwatch.errors import KgwatchError


def read_arrays(
    path: Path, required: Sequence[str], optional: Sequence[str] = ()
) -> dict[str, np.ndarray]:
    wanted = f"an .npz archive of the arrays {', '.join(required)}"
    try:
        with path.open("rb") as file, np.lib.npyio.NpzFile(file) as archive:
            if absent := [name for name in required if name not in archive]:
                raise KgwatchError(f"{path} has no {absent[0]!r}; it must be {wanted}")
            return {name: archive[name] for name in (*required, *optional) if name in archive}
    except (OSError, ValueError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise KgwatchError(f"cannot read {path} as {wanted}: {error}") from None
