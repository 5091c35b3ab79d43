"""Long and large videos to time."""

import itertools
from pathlib import Path

import av

from kgwatch.video.synthetic import draw_video


def idle(folder: Path, seconds: int) -> Path:
    """One idle minute, over and over."""
    minute, path = folder / "minute.mp4", folder / f"idle-{seconds}.mp4"
    if not minute.exists():
        draw_video(minute, [], 60)
    with av.open(minute) as source, av.open(path, "w") as looped:
        stream = looped.add_stream_from_template(source.streams.video[0])
        for lap in range(seconds // 60):
            with av.open(minute) as again:
                for packet in again.demux(video=0):
                    if packet.dts is not None:
                        later = round(60 * lap / packet.time_base)
                        packet.pts, packet.dts = packet.pts + later, packet.dts + later
                        packet.stream = stream
                        looped.mux(packet)
    return path


def recode(folder: Path, path: Path, size: tuple[int, int], codec: str, seconds: int) -> Path:
    recoded = folder / f"{path.stem}-{size[1]}-{codec}.mp4"
    with av.open(path) as source, av.open(recoded, "w") as target:
        rate = source.streams.video[0].average_rate
        options = {"preset": "superfast", "x265-params": "log-level=none"}
        stream = target.add_stream(codec, rate, options)
        stream.width, stream.height = size
        for frame in itertools.islice(source.decode(video=0), round(seconds * rate)):
            target.mux(stream.encode(frame.reformat(*size)))
        target.mux(stream.encode())
    return recoded
