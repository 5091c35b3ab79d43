"""Synthetic CCTV as real H.264 files, for trying kgwatch with no footage and for its tests."""

import csv
import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from random import Random

import av
import numpy as np

from kgwatch.files import atomic_folder, atomic_write
from kgwatch.video.synthetic.animations import ANIMATIONS
from kgwatch.video.synthetic.scenes import SCENES, STAGE, Pen, draw_scene

CLIPS = {"Normal": 72, "Fighting": 30, "Arson": 30}
CLIP_SECONDS = 2
_SPLITS = "train", "test", "train", "val", "test", "train"
_NOISE_LEVELS = 3


@dataclass(frozen=True)
class Event:
    kind: str
    """A key of `ANIMATIONS`: Walking, Driving, Fighting, Arson, RoadAccidents, Smoke or Fall."""
    start_s: float = 0.0
    end_s: float = float("inf")


def draw_video(
    path: Path,
    events: Sequence[Event],
    seconds: float,
    *,
    size: tuple[int, int] = STAGE,
    fps: int = 15,
    scene: int = 0,
    seed: int = 0,
    codec: str = "libx264",
) -> Path:
    """Film one fixed camera. With no events the scene is idle but for sensor noise.

    Later events are drawn in front of earlier ones. The size must be even.
    """
    backdrop = draw_scene(scene, size)
    animations = [
        ANIMATIONS[event.kind](Random(f"{seed} {index}")) for index, event in enumerate(events)
    ]
    generator = np.random.default_rng(seed)
    width, height = size
    # Each frame takes its noise from another window on one field: drawing it anew is slow.
    noise = generator.integers(-_NOISE_LEVELS, _NOISE_LEVELS + 1, 2 * width * height, np.int16)
    with atomic_write(path) as scratch, av.open(f"file:{scratch}", "w") as container:
        options = {"preset": "superfast", "crf": "23"}
        if codec in ("hevc", "libx265"):
            options["x265-params"] = "log-level=none"
        stream = container.add_stream(codec, fps, options)
        assert isinstance(stream, av.VideoStream)
        stream.cctx.width, stream.cctx.height = size
        stream.cctx.gop_size = 2 * fps
        stream.cctx.thread_count = 1  # The same bytes on any number of cores.
        for index in range(max(1, round(seconds * fps))):
            image, time_s = backdrop.copy(), index / fps
            for event, animation in zip(events, animations, strict=True):
                if event.start_s <= time_s < event.end_s:
                    animation(Pen(image), time_s - event.start_s)
            frame = av.VideoFrame.from_ndarray(np.asarray(image), "rgb24")
            planes = frame.reformat(format="yuv420p", threads=1).to_ndarray()
            grain = noise[generator.integers(width * height) :][: width * height]
            planes[:height] = planes[:height] + grain.reshape(height, width)
            container.mux(stream.encode(av.VideoFrame.from_ndarray(planes, "yuv420p")))
        container.mux(stream.encode())
    return path


def draw_dataset(folder: Path, seed: int = 0, clips: Mapping[str, int] = CLIPS) -> Path:
    """Fill a folder with short labelled clips, and return the path of their manifest.

    Every class has the same scenes, splits and passers-by, so only the event tells them apart.
    """
    random = Random(seed)
    rows = [("path", "label", "split")]
    with atomic_folder(folder) as scratch:
        for label, count in clips.items():
            for index, split in zip(range(count), itertools.cycle(_SPLITS)):
                kinds = ["Driving"] * (random.random() < 0.3) + ["Walking"] * random.randint(0, 2)
                kinds.append("Walking" if label == "Normal" else label)
                name = f"{label}/{index:03}.mp4"
                draw_video(
                    scratch / name,
                    [Event(kind) for kind in kinds],
                    CLIP_SECONDS,
                    scene=(index + index // 12) % len(SCENES),
                    seed=random.getrandbits(32),
                )
                rows.append((name, label, split))
        with (scratch / "manifest.csv").open("w", newline="") as file:
            csv.writer(file, lineterminator="\n").writerows(rows)
    return folder / "manifest.csv"
