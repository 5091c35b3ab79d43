"""Long and large videos to time."""

from pathlib import Path

import av

from kgwatch.video.synthetic import Event, draw_video
from rig.filters import filtered


def mostly_idle(path: Path, scene: int = 0) -> Path:
    """A minute in which somebody passes for three seconds."""
    return draw_video(path, [Event("Walking", 30.5, 33.5)], 60, scene=scene)


def repeated(minute: Path, path: Path, minutes: int) -> Path:
    with av.open(minute) as source, av.open(path, "w") as looped:
        stream = looped.add_stream_from_template(source.streams.video[0])
        for lap in range(minutes):
            with av.open(minute) as again:
                for packet in again.demux(video=0):
                    if packet.dts is not None:
                        later = round(60 * lap / packet.time_base)
                        packet.pts, packet.dts = packet.pts + later, packet.dts + later
                        packet.stream = stream
                        looped.mux(packet)
    return path


def as_a_camera_sends_it(path: Path, target: Path, seconds: int) -> Path:
    """1080p at 30 frames and 4 Mbit a second, with sensor noise, no B-frames and 2 s groups."""
    rate = {"b": "4M", "maxrate": "4M", "bufsize": "4M"}
    options = rate | {"preset": "superfast", "bf": "0", "g": "60", "sc_threshold": "0"}
    filters = "fps=30", "scale=1920:1080", "noise=alls=3:allf=t"
    return filtered(path, target, filters, (0, seconds), options)
