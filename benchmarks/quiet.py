"""Streams with no anomaly, which must leave a model as good as it was."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import repeat

import av
import numpy as np
from PIL import Image, ImageEnhance, ImageFilter

from benchmarks.footage import Footage
from kgwatch.adaptation.segments import SEGMENT_SAMPLES, Segment
from kgwatch.data.dataset import NORMAL, Example
from kgwatch.evaluation.simulation.box import SimulatedBox
from kgwatch.pipeline import paths
from kgwatch.pipeline.footage import embed_videos

SPOILT: dict[str, Callable[[Image.Image], Image.Image]] = {
    "darkness": lambda picture: ImageEnhance.Brightness(picture).enhance(0.3),
    "blur": lambda picture: picture.filter(ImageFilter.GaussianBlur(3)),
}
SPOILT_CLIPS = 48
SITE_DAYS = 20


def alarm_share(box: SimulatedBox, examples: Sequence[Example]) -> float:
    return float(np.mean(np.concatenate(box.scores(examples, box.graph_state)) > box.threshold))


def stay_quiet(box: SimulatedBox, label: str, normal: Sequence[Example], days: int) -> list[float]:
    """Updates accepted, the change in AUC, and alarms on unseen normal video before and after."""
    unseen = box.setup.of(NORMAL, "test")
    before, accepted = alarm_share(box, unseen), 0
    for _ in range(days):
        box.watch(box.draw_day((), normal, 0.0))
        accepted += box.adapt().accepted
    change = (box.auc(label) - box.auc(label, box.bundle.graph_state)).value or 0.0
    return [accepted, change, before, alarm_share(box, unseen)]


def quiet_year(box: SimulatedBox, label: str) -> None:
    found = stay_quiet(box, label, box.setup.normal_halves()[1], 365)
    print(f"365 normal days, {label}: accepted, AUC change, alarms", np.round(found, 4), flush=True)


def changed_scenes(footage: Footage, seeds: Sequence[int]) -> None:
    """A Stealing bundle from the crime site meets other sites' cameras, darkness and blur."""
    normal = footage.setup("cctv").of(NORMAL, "train", "val")
    home = [example for example in normal if example.video.site == "crime"]
    clips = home[:: len(home) // SPOILT_CLIPS][:SPOILT_CLIPS]
    streams = {name: spoil(clips, name) for name in SPOILT}
    streams["other cameras"] = [example for example in normal if example.video.site != "crime"]
    boxes = [footage.setup("cctv", seed).deploy("Stealing", home) for seed in seeds]
    for name, stream in streams.items():
        found = []
        for box in map(SimulatedBox.anew, boxes):
            before = alarm_share(box, stream)
            found.append(
                [*stay_quiet(box, "Stealing", stream, 20), before, alarm_share(box, stream)]
            )
        print(f"{name}: accepted, AUC change, alarms on unchanged and on changed video")
        print(" ", np.round(np.mean(found, axis=0), 4), flush=True)


def continuous_site(footage: Footage, seeds: Sequence[int]) -> None:
    """One camera shows `stores` less its events, and the normal videos of `ucf-whole`."""
    videos = [*footage.setup("stores").examples, *footage.setup("ucf-whole").of(NORMAL, "test")]
    cctv = footage.setup("cctv")
    shipped = cctv.deploy_on(cctv.examples, cctv.graphs)
    runs = [run for example in videos for run in _uneventful(shipped, example)]
    for shuffled in (True, False):
        accepted = []
        for seed in seeds:
            box, random = shipped.anew(), np.random.default_rng(seed)
            order = np.roll(np.arange(len(runs)), random.integers(len(runs)))
            for day in np.array_split(random.permutation(order) if shuffled else order, SITE_DAYS):
                times = (box.day + np.linspace(0.01, 1, len(day))) * cctv.adapt.period_s
                box.segments += map(Segment, repeat("site"), times, (runs[n] for n in day))
                box.day += 1
                accepted.append(box.adapt().accepted)
        name = "shuffled" if shuffled else "a new scene most days"
        print(f"{len(runs)} segments, {name}: {sum(accepted)} of {len(accepted)} updates accepted")


def _uneventful(box: SimulatedBox, example: Example) -> list[np.ndarray]:
    in_event = example.labelled_samples() & (example.video.label != NORMAL)
    features, size = box.features(example).astype(np.float16), SEGMENT_SAMPLES
    parts = (slice(start, start + size) for start in range(0, len(features) - size, size))
    return [features[part] for part in parts if not in_event[part].any()]


def spoil(examples: Sequence[Example], name: str) -> list[Example]:
    videos = []
    for number, example in enumerate(examples):
        path = paths.cache("spoilt") / f"{name}-{number}.mp4"
        path.parent.mkdir(parents=True, exist_ok=True)
        with av.open(example.video.path) as source, av.open(path, "w") as spoilt:
            original = source.streams.video[0]
            stream = spoilt.add_stream("libx264", original.average_rate, {"crf": "18"})
            stream.width, stream.height = original.width, original.height
            for frame in source.decode(original):
                spoilt.mux(stream.encode(av.VideoFrame.from_image(SPOILT[name](frame.to_image()))))
            spoilt.mux(stream.encode())
        videos.append(replace(example.video, name=path.name, path=path, split="val"))
    return embed_videos(videos, paths.ENCODER)
