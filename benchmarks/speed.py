"""The figures of docs/speed.md: ratios of CPU time within one run, through the commands.

python -m benchmarks.speed WORKSPACE DATA [files|live|cameras|scan|commands|pipeline]...
"""

import os
import shutil
import sys
import tempfile
import time
from bisect import bisect
from collections.abc import Sequence
from contextlib import ExitStack
from functools import cached_property, partial
from itertools import pairwise
from pathlib import Path
from subprocess import PIPE, STDOUT

import psutil

from benchmarks import baseline
from benchmarks.timing import Cost, command, report
from benchmarks.videos import as_a_camera_sends_it, mostly_idle, repeated
from kgwatch.files import atomic_write
from kgwatch.pipeline import paths
from kgwatch.telemetry import switch_off_telemetry
from kgwatch.video.synthetic import draw_video
from rig.filters import with_noise_reduction
from rig.servers import Mediamtx, Publisher
from rig.watch import Watch

KGWATCH, DVC = (Path(sys.executable).with_name(name) for name in ("kgwatch", "dvc"))
CHECKOUT = Path(__file__).parent.parent
LIVE_S = 60
COUNTS = 4, 6, 8, 12, 16, 20, 24, 32, 40, 48, 64
MOST_PLAYERS = 12
"""More cameras share them, because the players run on the same cores."""
_STAGES_DIRECTLY = """
from kgwatch.telemetry import switch_off_telemetry
switch_off_telemetry()
from kgwatch.pipeline.params import read_params
from kgwatch.pipeline.stage_graph import STAGES
for stage in STAGES:
    stage.run(read_params({})[0])
"""


class Speed:
    def __init__(self, data: Path, scratch: Path) -> None:
        self.data, self.scratch, self.bundle = data, scratch, paths.BUNDLE.resolve()
        self.whole = sorted((data / "ucf-whole").glob("*.mp4"))
        self.kept = paths.cache("benchmarks")
        self.kept.mkdir(exist_ok=True)

    @cached_property
    def siglip(self) -> Path:
        if not (path := self.kept / "siglip.xml").exists():
            baseline.build_siglip(path, self.whole[0])
        return path

    @cached_property
    def idle(self) -> Path:
        return mostly_idle(self.scratch / "idle.mp4")

    @cached_property
    def empty(self) -> Path:
        return draw_video(self.scratch / "empty.mp4", [], 60)

    def reduced_full_hd(self, video: Path) -> Path:
        if not (path := self.kept / f"{video.stem}-1080p.mp4").exists():
            shutil.move(with_noise_reduction(video, self.scratch / "large.mp4", "1920:1080"), path)
        return path

    def full_hd(self, video: Path, seconds: int) -> Path:
        if not (path := self.kept / video.name).exists():
            shutil.move(as_a_camera_sends_it(video, self.scratch / "large.mp4", seconds), path)
        return path

    def baseline(self, model: Path, videos: Sequence[Path]) -> float:
        words = sys.executable, "-m", "benchmarks.baseline", model, *videos
        return command(*words, cwd=CHECKOUT).cpu_s

    def kgwatch(self, *arguments: object) -> Cost:
        return command(KGWATCH, *arguments, "--bundle", self.bundle)

    def files(self) -> None:
        quiet = [path for path in (self.data / "quiet").glob("*.mp4") if "mall" not in path.name]
        large_idle = self.full_hd(self.idle, 60)
        for name, videos in {
            "ucf-whole": self.whole,
            "quiet, without the mall": quiet,
            "busy 1080p": [self.full_hd(path, 15) for path in self.whole[::6]],
            "mostly idle": [self.idle] * 2,
            "mostly idle 1080p": [large_idle] * 2,
        }.items():
            own = self.kgwatch("score", *videos).cpu_s
            report(f"score, {name}", [(self.baseline(self.siglip, videos), own)])
            if name in ("busy 1080p", "ucf-whole"):
                same = self.baseline(self.bundle / "encoder/image.xml", videos)
                report("  against the bundle's own encoder", [(same, own)])

    def streamed(
        self, video: Path, cameras: int, main_stream: Path | None = None
    ) -> tuple[float, float, float, float]:
        """Of `watch` in a minute of RTSP: CPU time, share dropped, greatest lag and memory."""
        folder, players = Path(tempfile.mkdtemp(dir=self.scratch)), min(cameras, MOST_PLAYERS)
        with ExitStack() as stack:
            server = stack.enter_context(Mediamtx(folder))
            sources = [f"c{n}={server.url(f'c{n % players}')}" for n in range(cameras)]
            if main_stream:
                stack.enter_context(Publisher(server, "main", main_stream, loop=True))
                sources += ["--main-stream", f"c0={server.url('main')}"]
            watch = stack.enter_context(Watch(self.bundle, folder / "state", *sources))
            for number in range(players):  # Their passers-by come at different times.
                stack.enter_context(Publisher(server, f"c{number}", video, loop=True))
                time.sleep(LIVE_S / players * (players > 1))
            watch.until(lambda: all(c["scored"] for c in watch.status()["cameras"]), "scores")
            process, lag_s = psutil.Process(watch.process.pid), 0.0

            def counters() -> list[float]:
                own = watch.status()["cameras"]
                counts = (sum(camera[key] for camera in own) for key in ("dropped", "scored"))
                return [sum(process.cpu_times()[:2]), *counts]

            before, end = counters(), time.monotonic() + LIVE_S
            while time.monotonic() < end:
                time.sleep(LIVE_S / 12)
                lag_s = max(lag_s, *(c["lag_s"] or 0 for c in watch.status()["cameras"]))
            cpu_s, dropped, scored = (b - a for a, b in zip(before, counters(), strict=True))
            return cpu_s, dropped / (dropped + scored), lag_s, watch.memory_mb()

    def live(self) -> None:
        """A camera runs for months, so neither side's start counts here."""
        start = self.baseline(self.siglip, [])
        clean = with_noise_reduction(self.idle, self.scratch / "clean.mp4", "320:240")
        clean_empty = with_noise_reduction(self.empty, self.scratch / "clean-empty.mp4", "320:240")
        large = self.full_hd(self.idle, 60)
        for name, video, main_stream in (
            ("320x240", self.idle, None),
            ("1080p", large, None),
            ("320x240, with clips from 1080p", self.idle, large),
            ("320x240, noise reduced", clean, None),
            ("1080p, noise reduced", self.reduced_full_hd(clean), None),
            ("nobody, 320x240, noise reduced", clean_empty, None),
            ("nobody, 1080p, noise reduced", self.reduced_full_hd(clean_empty), None),
        ):
            cpu_s, _, lag_s, _ = self.streamed(video, 1, main_stream)
            pair = self.baseline(self.siglip, [main_stream or video]) - start, cpu_s
            report(f"watch, mostly idle, {name}, lag at most {lag_s:.1f} s", [pair])

    def cameras(self) -> None:
        """Of each kind, the most that drop no sample, by bisection."""
        for name, video, counts in (
            ("busy 320x240", self.data / "stores" / "Shoplifting013.mp4", COUNTS[:7]),
            ("mostly idle 1080p", self.full_hd(self.idle, 60), COUNTS[:7]),
            ("mostly idle 320x240", self.idle, COUNTS[3:-1]),
        ):
            bisect(counts, False, key=partial(self.drops, name, video))
        self.drops("mostly idle 320x240", self.idle, COUNTS[-1])

    def drops(self, name: str, video: Path, count: int) -> bool:
        cpu_s, dropped, lag_s, memory = self.streamed(video, count)
        print(
            f"{count} cameras, {name}: {cpu_s / LIVE_S:.2f} cores, {dropped:.1%} dropped, "
            f"lag at most {lag_s:.1f} s, {memory:.0f} MB",
            flush=True,
        )
        return dropped > 0

    def scan(self) -> None:
        costs = []
        for minutes in (6, 60):
            folder = self.scratch / f"recorder-{minutes}"
            folder.mkdir()
            for number in range(6):
                repeated(self.idle, folder / f"{number}.mp4", minutes // 6)
            costs.append(self.kgwatch("scan", folder, "--consecutive", "--out", folder / "out"))
        report("scan, real time / an hour mostly idle", [(3600, costs[1].wall_s)], "s wall")
        report("  against six minutes", [(costs[1].cpu_s, costs[0].cpu_s)])
        report("  its peak memory", [(costs[1].peak_mb, costs[0].peak_mb)], "MB")
        empty = repeated(self.empty, self.scratch / "empty-hour.mp4", 60)
        cost = self.kgwatch("scan", empty, "--out", self.scratch / "empty")
        report("scan, real time / an hour in which nobody passes", [(3600, cost.wall_s)], "s wall")
        large = repeated(self.full_hd(self.idle, 60), self.scratch / "large-idle.mp4", 5)
        cost = self.kgwatch("scan", large, "--out", self.scratch / "report")
        report("scan, real time / five minutes at 1080p", [(300, cost.wall_s)], "s wall")

    def commands(self) -> None:
        frame = draw_video(self.scratch / "frame.mp4", [], 0.1)
        starts = [
            (self.kgwatch("score", frame).cpu_s, self.baseline(self.siglip, [frame])) for _ in "123"
        ]
        report("score on one frame / the baseline on it", starts)
        print("watch on one frame:", self.kgwatch("watch", frame, "--state", self.scratch / "s"))
        print("--help:", command(KGWATCH, "--help"))
        print("build:", command(KGWATCH, "build", "Fall", "Smoke", "--out", self.scratch / "built"))

    def pipeline(self) -> None:
        """On cctv, with every embedding cached."""
        ways = {"flow": (KGWATCH, "run"), "direct": (sys.executable, "-c", _STAGES_DIRECTLY)}
        pairs = []
        for turn in range(3):
            flow, direct = (command(*w, cwd=self.workspace(f"{n}{turn}")) for n, w in ways.items())
            pairs.append((flow.wall_s, direct.wall_s))
        report("kgwatch run / the stages called directly", pairs, "s wall")
        folder = self.scratch / "flow0"
        graph = (folder / paths.GRAPHS / "Gun.yaml").read_text()

        def edit() -> None:
            """To a phrase that no cache holds."""
            with atomic_write(folder / "graphs/Gun.yaml") as scratch:
                scratch.write_text(graph.replace("pistol", f"revolver {time.time():.0f}"))

        edit()
        anew_s = command(KGWATCH, "evaluate", cwd=folder).cpu_s
        words = KGWATCH, "evaluate", "--follow"
        with psutil.Popen(words, cwd=folder, stdout=PIPE, stderr=STDOUT) as process:
            totals = []
            for _ in range(4):
                next(line for line in process.stdout if line.startswith(b"Waiting for"))
                totals.append(sum(process.cpu_times()[:4]))
                edit()
            process.terminate()
        print(f"evaluate --follow, its first edit: {totals[1] - totals[0]:.1f} CPU s")
        later = [(anew_s, after - before) for before, after in pairwise(totals[1:])]
        report("a graph's edit: evaluate / evaluate --follow", later)

    def workspace(self, name: str) -> Path:
        folder = self.scratch / name
        command(KGWATCH, "init", folder)
        shutil.copytree(paths.ENCODER, folder / paths.ENCODER, copy_function=shutil.copyfile)
        params = folder / paths.PARAMS
        params.write_text(params.read_text().replace("data: null", f"data: {self.data}/cctv", 1))
        return folder


if __name__ == "__main__":
    switch_off_telemetry()
    data = Path(sys.argv[2]).resolve()
    os.chdir(sys.argv[1])
    os.environ[paths.CACHE_VARIABLE] = str(paths.cache("").resolve())
    with tempfile.TemporaryDirectory() as scratch:
        speed = Speed(data, Path(scratch))
        for part in sys.argv[3:] or ("files", "live", "cameras", "scan", "commands", "pipeline"):
            getattr(speed, part)()
