"""Kill `kgwatch watch` 100 times, and check the state and the receivers after each.

    python -m benchmarks.edge_kills BUNDLE VIDEO

Every five kills begin from a state that has the evidence for an update and has not yet made it.
"""

import json
import sys
import tempfile
from collections import Counter
from pathlib import Path
from random import Random

from rig.endurance import kill_repeatedly
from rig.footage import prime_for_update


def main(bundle: Path, video: Path, scratch: Path) -> None:
    primed = prime_for_update(bundle, scratch).state
    random, tally = Random(0), Counter()
    for series in range(20):
        tally += kill_repeatedly(bundle, primed, scratch / f"state{series}", video, 5, random)
        print(json.dumps(tally), flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(sys.argv[1]), Path(sys.argv[2]), Path(folder))
