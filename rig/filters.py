"""Copies of real video through FFmpeg's filters: enlarged, or with a camera's usual trouble."""

import av

TROUBLE = {
    "gain noise": ["noise=alls=25:allf=t"],
    "darkness": ["lutrgb=r=val/4:g=val/4:b=val/4"],
    "light switched every 4 s": ["hue=b=-2.5*mod(floor(t/4),2)"],
    "hunting exposure": ["hue=b=sin(3*t)"],
    "shake": ["crop=w=iw-16:h=ih-16:x=8+5*sin(19*t):y=8+5*sin(27*t)"],
    "3 frames a second": ["fps=3"],
}
CLOSE_COPY = {"preset": "superfast", "crf": "18"}


def filtered(path, target, filters=(), span=(0, float("inf")), options=CLOSE_COPY):
    """`span`, in seconds, as H.264 with the encoder's `options`."""
    with av.open(path) as source, av.open(target, "w") as output:
        video, graph = source.streams.video[0], av.filter.Graph()
        steps = [graph.add(*text.split("=", 1)) for text in (*filters, "format=yuv420p")]
        graph.link_nodes(graph.add_buffer(video), *steps, graph.add("buffersink")).configure()
        rates = [int(text.removeprefix("fps=")) for text in filters if text.startswith("fps=")]
        stream = output.add_stream("libx264", *rates or [video.average_rate], dict(options))
        for frame in source.decode(video):
            if frame.time >= span[1]:
                break
            if frame.time >= span[0]:
                frame.pts -= round(span[0] / frame.time_base)
                graph.vpush(frame)
                for changed in _ready(graph):
                    if not stream.cctx.is_open:
                        stream.cctx.width, stream.cctx.height = changed.width, changed.height
                    changed.pict_type = av.video.frame.PictureType.NONE
                    output.mux(stream.encode(changed))
        output.mux(stream.encode())
    return target


def with_noise_reduction(path, target, size):
    """As a camera sends it that smooths its noise away, and spends bits only on what changes."""
    options = {"crf": "26", "preset": "veryfast", "bf": "0", "g": "60", "sc_threshold": "0"}
    return filtered(path, target, ("tmix=frames=5", "fps=30", f"scale={size}"), (0, 60), options)


def _ready(graph):
    while True:
        try:
            yield graph.vpull()
        except av.BlockingIOError:
            return
