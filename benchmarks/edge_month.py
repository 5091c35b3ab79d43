"""A shift through `kgwatch watch`, without labels, and memory and disk over its 30 days.

    python -m benchmarks.edge_month BUNDLE

One synthetic camera films fights for five days and then fires. Use a bundle that knows no fires.
"""

import sys
import tempfile
from pathlib import Path

from sklearn.metrics import roc_auc_score

from kgwatch.edge.store.database import State
from kgwatch.edge.store.versions import load_version
from kgwatch.inference.bundle import Bundle
from kgwatch.inference.detector import Detector
from kgwatch.pipeline.embedding_cache import embed_video
from rig.endurance import replay_days
from rig.footage import SHIFT_DAY_S, draw_days, is_unusual
from rig.watch import kgwatch

OLD, NEW = "Fighting", "Arson"


def main(folder: Path, scratch: Path) -> None:
    video = draw_days(scratch / "month.mp4", [OLD] * 5 + [NEW] * 25)
    options = "--keep-days", 10, "--false-alerts-per-hour", 60
    watch, days = replay_days(folder, scratch / "state", video, SHIFT_DAY_S, *options)
    print("day,memory_mb,disk_mb,true_alerts,false_alerts")
    for day, (memory, disk) in enumerate(days):
        starts = [e["start_s"] for e in watch.events if e["start_s"] // SHIFT_DAY_S == day]
        true = sum(map(is_unusual, starts))
        print(f"{day + 1},{memory:.0f},{disk:.2f},{true},{len(starts) - true}")
    print(kgwatch("history", "--state", watch.state).stdout)
    print("last alert:", [event["title"] for event in watch.events[-1:]])

    bundle = Bundle.open(folder)
    with State.open(watch.state).reading() as db:
        graphs = {"static": bundle.graph_state, "adapted": load_version(db).graph_state}
    for kind in (OLD, NEW):
        unseen = draw_days(scratch / f"{kind}.mp4", [kind] * 3, seed=1)
        sequence = embed_video(unseen, bundle.shared_encoder, scratch / "cache")
        for name, graph_state in graphs.items():
            scores = Detector(bundle, graph_state).score_sequence(sequence).overall
            print(f"{kind}, {name}: AUC {roc_auc_score(is_unusual(sequence.times), scores):.3f}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1]), Path(scratch))
