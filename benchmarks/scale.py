"""Every stage after encoding, at the size of UCF-Crime and at a tenth of it.

    python -m benchmarks.scale FOLDER

The features are generated, as wide as the default encoder's rows. FOLDER needs 25 GB.
"""

import argparse
import json
import sys
from pathlib import Path

import numpy as np

from benchmarks.timing import Cost, command, report
from kgwatch.pipeline.stage_graph import STAGES

VIDEOS, SAMPLES, WIDTH = 1900, 920_000, 1557
LONGEST_SHARE = 0.07
"""Of all samples. One of UCF-Crime's normal videos lasts nine hours."""
TEST_SHARE = 290 / 1900
CLASSES = (
    *("Abuse", "Arrest", "Arson", "Assault", "Burglary", "Explosion", "Fighting"),
    *("RoadAccidents", "Robbery", "Shooting", "Shoplifting", "Stealing", "Vandalism"),
)
KGWATCH = Path(sys.executable).with_name("kgwatch")


def generate(folder: Path, videos: int, samples: int) -> None:
    """Half the videos have an event, in a direction of their class. Only test videos say when."""
    random = np.random.default_rng(0)
    directions = random.normal(size=(len(CLASSES), WIDTH))
    shares = random.lognormal(0, 1, videos - 1)
    lengths = samples * np.r_[LONGEST_SHARE, (1 - LONGEST_SHARE) * shares / shares.sum()]
    rows = ["path,label,split,start_s,end_s"]
    folder.mkdir(parents=True)
    for number, length in enumerate(np.maximum(lengths.round().astype(int), 10)):
        features = random.standard_normal((length, WIDTH), np.float32)
        features += random.standard_normal(WIDTH, np.float32)
        is_test = number > 0 and random.random() < TEST_SHARE
        label, interval = "Normal", ","
        if number % 2:
            kind, first = number // 2 % len(CLASSES), int(random.integers(length * 4 // 5))
            features[first : first + length // 5] += 0.3 * directions[kind]
            label = CLASSES[kind]
            interval = f"{first / 2},{(first + length // 5) / 2}" if is_test else interval
        arrays = {"features": features.astype(np.float16), "times": np.arange(length) / 2}
        np.savez(folder / f"{number}.npz", encoder="generated", **arrays)
        rows.append(f"{number}.npz,{label},{'test' if is_test else 'train'},{interval}")
    (folder / "manifest.csv").write_text("\n".join(rows))


def measure(folder: Path, divisor: int) -> dict[str, Cost]:
    generate(folder / "features", VIDEOS // divisor, SAMPLES // divisor)
    command(KGWATCH, "init", folder)
    costs = {}
    for stage in STAGES:
        cost = costs[stage.name] = command(KGWATCH, stage.name, "--data", "features", cwd=folder)
        print(
            f"1/{divisor} {stage.name}: {cost.cpu_s:.0f} CPU s, {cost.peak_mb:.0f} MB", flush=True
        )
    steps = json.loads((folder / "artifacts/model/model.json").read_bytes())["history"][-1]["step"]
    auc = json.loads((folder / "reports/metrics.json").read_bytes())["auc"]
    print(f"1/{divisor}: {steps} training steps, AUC {auc:.3f}", flush=True)
    return costs


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    tenth, whole = measure(folder / "tenth", 10), measure(folder / "whole", 1)
    for name in whole:
        report(f"{name}, whole against a tenth", [(whole[name].cpu_s, tenth[name].cpu_s)], "CPU s")
    totals = [sum(cost.cpu_s for cost in costs.values()) for costs in (whole, tenth)]
    report("all stages", [(totals[0], totals[1])], "CPU s")


if __name__ == "__main__":
    main()
