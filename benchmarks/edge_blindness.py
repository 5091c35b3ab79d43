"""False and missed reports of a blind camera, by decoding alone.

    python -m benchmarks.edge_blindness DATA

Every video of `quiet`, `stores` and `ucf-whole` is checked as it is. Then the first picture of each
`quiet` video is shown for 10 s, with a sensor's noise and a clock, and spoiled for 120 s more.
"""

import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

import av
import numpy as np
from PIL import Image, ImageDraw

from kgwatch.video.blindness import SIZE, BlindnessCheck
from kgwatch.video.decode import VideoReader

WIDTH, HEIGHT, FPS, SOUND_S, SECONDS = 320, 240, 2, 10, 130
SHADING = np.linspace(90, 150, WIDTH)[None].repeat(HEIGHT, 0)
BRICKS = SHADING - 40 * (np.arange(HEIGHT)[:, None] % 30 < 3) - 40 * (np.arange(WIDTH) % 70 < 3)
CASES = {  # what is left of the scene, and the noise in grey levels
    "still room": (lambda scene: scene, 1),
    "dark night, a tenth of the light": (lambda scene: scene / 10 + 5, 6),
    "lights off, infrared": (lambda scene: 120 * np.sqrt(scene / 255), 5),
    "black": (lambda scene: scene * 0, 0),
    "covered, at full gain": (lambda scene: scene * 0 + 25, 10),
    "plain wall": (lambda _: SHADING, 2),
    "brick wall": (lambda _: BRICKS, 2),
    "frozen": (lambda scene: scene, 0),
}


def reported_at(video: Path) -> tuple[float | None, float]:
    """When the video is first called blind, and its length."""
    check, second, hidden = BlindnessCheck(), -1, np.zeros(SIZE[::-1], bool)
    with VideoReader(video, rate=1) as reader:
        for frame in reader:
            if second != (second := int(frame.time_s)):
                check.push(frame.time_s, frame.grey(*SIZE), hidden)
            if check.reason:
                return frame.time_s, reader.duration_s
        return None, reader.duration_s


def spoiled(scene: np.ndarray, case: str) -> Iterator[np.ndarray]:
    spoil, noise = CASES[case]
    grain = np.random.default_rng(0).standard_normal(1 << 20, np.float32)
    for number in range(SECONDS * FPS):
        pixels, levels = (scene, 1) if number < SOUND_S * FPS else (spoil(scene), noise)
        pixels = pixels + levels * grain[number * 997 :][: scene.size].reshape(scene.shape)
        picture = Image.fromarray(pixels.clip(0, 255).astype(np.uint8))
        ImageDraw.Draw(picture).text((8, 8), f"2027-01-02 18:{number // FPS:04}", 255)
        yield np.asarray(picture)


def write(path: Path, pictures: Iterable[np.ndarray]) -> Path:
    with av.open(str(path), "w") as file:
        stream = file.add_stream("libx264", FPS, {"preset": "veryfast", "g": "8", "threads": "1"})
        stream.cctx.width, stream.cctx.height = WIDTH, HEIGHT
        for picture in pictures:
            file.mux(stream.encode(av.VideoFrame.from_ndarray(picture, "gray")))
        file.mux(stream.encode())
    return path


def main(data: Path, scratch: Path) -> None:
    for name in ("quiet", "stores", "ucf-whole"):
        times, lengths = zip(*map(reported_at, sorted((data / name).glob("*.mp4"))), strict=True)
        reports = sum(time_s is not None for time_s in times)
        print(f"{name}: {reports} reports in {len(times)} videos, {sum(lengths) / 60:.0f} minutes")
    delays = defaultdict(list)
    for video in sorted((data / "quiet").glob("*.mp4")):
        with VideoReader(video) as reader:
            scene = next(iter(reader)).grey(WIDTH, HEIGHT).astype(np.float32)
        for case in CASES:
            time_s, _ = reported_at(write(scratch / "case.mp4", spoiled(scene, case)))
            delays[case].append(time_s and round(time_s - SOUND_S))
    for case, found in delays.items():
        print(f"{case}: reported after {found} s")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(sys.argv[1]), Path(folder))
