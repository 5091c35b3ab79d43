"""A bundle as an MLflow model. MLflow imports this module by name, so nothing is pickled."""

from pathlib import Path

import numpy as np
import pandas as pd

from kgwatch.inference.bundle import Bundle
from kgwatch.inference.scoring import score_columns, score_rows


class BundleModel:
    def __init__(self, bundle: Bundle) -> None:
        self._bundle = bundle

    def predict(self, videos: object) -> pd.DataFrame:
        """From paths of videos, as a list or one column, to the table of `kgwatch score`."""
        paths = [Path(path) for path in np.ravel(np.asarray(videos))]
        return pd.DataFrame(score_rows(paths, self._bundle), columns=score_columns(self._bundle))


def _load_pyfunc(folder: str) -> BundleModel:
    return BundleModel(Bundle.open(Path(folder)))
