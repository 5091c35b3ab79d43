"""Adaptation through `kgwatch watch`, on a camera with a past, where incidents are under 1%.

python -m benchmarks.adaptation_site WORKSPACE DATA

The bundle watches for Arson, from its words alone. Its camera shows an empty car park, and every
half minute a different clip of `cctv`'s training split. From the eleventh day, some are fights.
"""

import shutil
import sys
import tempfile
from pathlib import Path

import av
import numpy as np

from benchmarks.footage import Footage, graphs_of
from kgwatch.data.dataset import NORMAL
from kgwatch.edge.store.database import State
from kgwatch.edge.store.events import select_events, set_verdict
from kgwatch.edge.store.versions import load_version, steps
from kgwatch.evaluation.simulation.box import SimulatedBox
from kgwatch.pipeline import paths
from kgwatch.training.package import write_bundle
from rig.streams import watch_files

DAYS, PAST_DAYS, CLIPS_A_DAY, FIGHTS_A_DAY = 20, 10, 6, 2
CLIP_EVERY_S, RATE = 34, 15


def film(path: Path, clips: list[Path], idle: Path) -> None:
    """Each clip, and then the idle picture twice a second."""
    with av.open(idle) as source:
        still = next(source.decode(video=0)).reformat(320, 240, "yuv420p").to_ndarray()
    with av.open(path, "w") as target:
        stream = target.add_stream("libx264", RATE, {"crf": "18", "preset": "veryfast"})
        stream.cctx.width, stream.cctx.height = 320, 240
        for number, clip in enumerate(clips):
            with av.open(clip) as source:
                pictures = dict(enumerate(f.to_ndarray() for f in source.decode(video=0)))
            pictures |= dict.fromkeys(range(len(pictures), CLIP_EVERY_S * RATE, RATE // 2), still)
            for tick, picture in pictures.items():
                frame = av.VideoFrame.from_ndarray(picture, "yuv420p")
                frame.pts = number * CLIP_EVERY_S * RATE + tick
                target.mux(stream.encode(frame))
        target.mux(stream.encode())


def report(name: str, box: SimulatedBox, state: Path) -> None:
    with State.open(state).reading() as db:
        graph_state, history = load_version(db).graph_state, steps(db)
    events = box.events("Fighting", graph_state)
    print(name, *(step.reason for step in history[-DAYS:]), graph_state.titles, sep="\n  ")
    print(f"  test AUC {box.auc('Fighting', graph_state).value:.3f}", events, flush=True)


def main(footage: Footage, scratch: Path) -> None:
    setup, random = footage.setup("cctv"), np.random.default_rng(0)
    normal = [e for e in setup.of(NORMAL, "train", "val") if e.video.site != "road"]
    pools = [
        iter(random.permutation([example.video.path for example in examples]))
        for examples in (normal, setup.of("Fighting", "train", "val"))
    ]
    fights = [FIGHTS_A_DAY * (day >= PAST_DAYS) for day in range(DAYS)]
    is_fight = np.concatenate([random.permutation(CLIPS_A_DAY) < count for count in fights])
    video, bundle, state = scratch / "site.mp4", scratch / "bundle", scratch / "state"
    film(video, [next(pools[int(own)]) for own in is_fight], footage.data / "quiet/car-park.mp4")
    box = setup.deploy_on([], graphs_of(["Arson"]))
    bundle.mkdir()
    write_bundle(box.trained, [], paths.ENCODER, bundle)
    print(f"As shipped: test AUC {box.auc('Fighting').value:.3f}", box.events("Fighting"))

    day_s = CLIPS_A_DAY * CLIP_EVERY_S
    watch_files(bundle, state, [video], "--day-seconds", day_s - 1)
    report("With no operator", box, state)

    reviewed = shutil.copytree(state, scratch / "reviewed")
    with State.open(reviewed).writing() as db:
        for stored in (questions := select_events(db, "WHERE kind = 'question'")):
            clip = round(stored.event.peak_s / CLIP_EVERY_S) % len(is_fight)
            set_verdict(db, stored.event.id, bool(is_fight[clip]), "Fighting")
    film(evening := scratch / "evening.mp4", [next(pools[0])], footage.data / "quiet/car-park.mp4")
    watch_files(bundle, reviewed, [f"site={evening}"], "--day-seconds", 30)
    report(f"After answering its {len(questions)} questions", box, reviewed)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Footage(*map(Path, sys.argv[1:3])), Path(folder))
