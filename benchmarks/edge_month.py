"""Memory and disk over 30 days of 20 s each, replayed through `kgwatch watch`.

    python -m benchmarks.edge_month BUNDLE

One synthetic camera films passers-by, with a fight a day for five days and then a fire a day.
"""

import sys
import tempfile
from pathlib import Path

from rig.endurance import replay_days
from rig.footage import SHIFT_DAY_S, draw_days


def main(bundle: Path, scratch: Path) -> None:
    video = draw_days(scratch / "month.mp4", ["Fighting"] * 5 + ["Arson"] * 25)
    options = "--keep-days", 10, "--false-alerts-per-hour", 60
    _, days = replay_days(bundle, scratch / "state", video, SHIFT_DAY_S, *options)
    print("day,memory_mb,disk_mb")
    for day, (memory, disk) in enumerate(days, 1):
        print(f"{day},{memory:.0f},{disk:.2f}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1]), Path(scratch))
