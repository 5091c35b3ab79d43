"""Small data sets of precomputed features, on which a whole run takes seconds."""

import numpy as np

from tests import made_up


def write_features(folder, videos=30, labels=("Normal", "Stealing")):
    """Class folders with `videos` of each label, and their manifest, which is returned."""
    rows = ["path,label,split,group"]
    for label in labels:
        (folder / label).mkdir(parents=True)
        for number in range(videos):
            sequence, name = made_up.example(label, number).sequence, f"{label}/{number}.npz"
            np.savez(folder / name, features=sequence.features, times=sequence.times, encoder="own")
            rows.append(f"{name},{label},{made_up.SPLITS[number % 5]},{label}{number}")
    (folder / "manifest.csv").write_text("\n".join(rows) + "\n")
    return folder / "manifest.csv"
