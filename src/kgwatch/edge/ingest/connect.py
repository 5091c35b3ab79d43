"""Opening a source of any kind as a reader of frames."""

import select
import socket
import ssl
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import partial
from typing import Any, BinaryIO, cast

from kgwatch.edge.addresses import Address
from kgwatch.edge.ingest.http_camera import HttpCamera, failure, holds_jpeg
from kgwatch.edge.ingest.sources import RTSP_SCHEMES, Source
from kgwatch.edge.tls import Trust
from kgwatch.video.container import Container
from kgwatch.video.decode import VideoReader
from kgwatch.video.jpeg_stream import JpegStream
from kgwatch.video.sampler import Sampling

_STREAM_OPTIONS = {
    "rtsp_transport": "tcp+udp",
    "rtsp_flags": "prefer_tcp",  # over UDP, lost packets smear the picture
    "allowed_media_types": "video",  # or sound alone would keep a stalled camera connected
    "analyzeduration": "1000000",  # microseconds; the default delays the first score
    "tls_verify": "1",  # for a redirect that FFmpeg follows by itself
}
_RTSPS_PORT = 322


@contextmanager
def connect(source: Source, sampling: Sampling, timeout_s: float) -> Iterator[VideoReader]:
    place = source.place
    options: dict[str, Any] = {"fps": source.fps, "aspect": source.aspect} | sampling.reading
    reader: Callable[..., VideoReader] = partial(VideoReader, **options)
    with ExitStack() as stack:
        if not isinstance(place, Address):
            device = partial(reader, format="video4linux2", timeout=timeout_s)
            opened = device(str(place)) if source.live else reader(place)
        elif place.parts.scheme in RTSP_SCHEMES:
            opened = reader(stack.enter_context(open_rtsp(place, source.trust, timeout_s)))
        else:
            camera = HttpCamera(place, source.trust, timeout_s)
            response = stack.enter_context(camera.request())
            if holds_jpeg(response):
                opened = reader(JpegStream(camera.chunks(response), sampling.rate))
            elif response.url.startswith("https:"):
                opened = reader(Container(cast(BinaryIO, response), options=_STREAM_OPTIONS))
            else:  # It may be a playlist, whose parts FFmpeg fetches.
                response.close()
                opened = reader(place.parts.geturl(), options=_STREAM_OPTIONS, timeout=timeout_s)
        with opened:
            yield opened


@contextmanager
def open_rtsp(address: Address, trust: Trust, timeout_s: float) -> Iterator[Container]:
    url, options = address.parts.geturl(), _STREAM_OPTIONS
    with ExitStack() as stack:
        if address.parts.scheme == "rtsps":
            url = stack.enter_context(_through_tls(address, trust, timeout_s))
            options = options | {"rtsp_transport": "tcp"}
        yield stack.enter_context(closing(Container(url, options=options, timeout=timeout_s)))


@contextmanager
def _through_tls(address: Address, trust: Trust, timeout_s: float) -> Iterator[str]:
    """A plain RTSP URL on loopback that leads, once, to a camera whose certificate is trusted.

    FFmpeg's own check differs between its builds, names no cause, and cannot pin a certificate.
    """
    try:
        plain = socket.create_connection(
            (address.host, address.parts.port or _RTSPS_PORT), timeout_s
        )
        camera = trust.context().wrap_socket(plain, server_hostname=address.host)
    except OSError as error:
        raise failure("open", error) from None
    listener = socket.create_server(("127.0.0.1", 0))
    listener.settimeout(timeout_s)
    login, at, _ = address.parts.netloc.rpartition("@")
    netloc = f"{login}{at}127.0.0.1:{listener.getsockname()[1]}"
    threading.Thread(target=_relay, args=(listener, camera), daemon=True).start()
    yield address.parts._replace(scheme="rtsp", netloc=netloc).geturl()


def _relay(listener: socket.socket, camera: ssl.SSLSocket) -> None:
    """Ends when either side closes."""
    with suppress(OSError), camera:
        with listener:
            reader = listener.accept()[0]
        with reader:
            camera.setblocking(False)  # What is readable may be a record that holds no data.
            while True:
                for end in (
                    [camera] if camera.pending() else select.select([camera, reader], [], [])[0]
                ):
                    with suppress(ssl.SSLWantReadError):
                        if not (content := end.recv(65_536)):
                            return
                        (reader if end is camera else camera).sendall(content)
