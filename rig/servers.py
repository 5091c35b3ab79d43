"""An RTSP server with its cameras, an MQTT broker and a webhook."""

import atexit
import base64
import getpass
import hashlib
import json
import socket
import subprocess
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import av
import yaml
from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

PASSWORD = "s3cr/et@?#word"
"""Of the RTSP server's one reader, `guard`. It has every character that splits a URL."""


def wait_for(condition, what, seconds=90, every_s=0.1):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(every_s)
    return result


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


class Server:
    """A program that can be stopped and started again on its port."""

    def __init__(self, folder, name):
        self.port = free_port()
        self.config, self.log = folder / f"{name}.conf", folder / f"{name}.log"
        self.command = [name]

    def start(self):
        with self.log.open("ab") as log:
            self.process = subprocess.Popen(
                [*self.command, self.config], stdout=log, stderr=log, cwd=self.config.parent
            )
        atexit.register(self.process.kill)
        try:
            wait_for(self._listening, self.command[0])
        except BaseException:
            self.process.kill()
            raise

    def _listening(self):
        assert self.process.poll() is None, self.log.read_text()
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    def stop(self):
        self.process.terminate()
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(10)
        self.process.kill()
        self.process.wait()

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()


class Mediamtx(Server):
    """With a certificate, cameras publish in the clear and are read through TLS."""

    def __init__(self, folder, transport="tcp", certificate=None):
        super().__init__(folder, "mediamtx")
        self.transport, rtp_port = transport, free_port() // 2 * 2
        self._reading = ("rtsps", free_port()) if certificate else ("rtsp", self.port)
        settings = dict.fromkeys(("rtmp", "hls", "webrtc", "srt"), False) | {
            "rtspAddress": f"127.0.0.1:{self.port}",
            "rtspTransports": [transport],
            "rtpAddress": f"127.0.0.1:{rtp_port}",
            "rtcpAddress": f"127.0.0.1:{rtp_port + 1}",
            "readTimeout": "120s",
            "authInternalUsers": [
                {"user": "any", "permissions": [{"action": "publish"}]},
                {"user": "guard", "pass": _hashed(PASSWORD), "permissions": [{"action": "read"}]},
            ],
            "paths": {"all_others": None},
        }
        if certificate:
            settings |= {
                "rtspEncryption": "optional",
                "rtspsAddress": f"127.0.0.1:{self._reading[1]}",
                "rtspServerCert": str(certificate.file),
                "rtspServerKey": str(certificate.key),
            }
        self.config.write_text(yaml.safe_dump(settings))

    def url(self, path):
        """As a user would write it. `Watch` puts the password in the environment."""
        scheme, port = self._reading
        return f"{scheme}://guard:${{CAMERA_PASSWORD}}@127.0.0.1:{port}/{path}"

    def is_read(self, path):
        return f"is reading from path '{path}'" in self.log.read_text()


def _hashed(password):
    return "sha256:" + base64.b64encode(hashlib.sha256(password.encode()).digest()).decode()


class Mosquitto(Server):
    def __init__(self, folder, settings=""):
        super().__init__(folder, "mosquitto")
        self.command.append("-c")
        self.config.write_text(
            f"listener {self.port} 127.0.0.1\nallow_anonymous true\n"
            f"user {getpass.getuser()}\npersistence true\n{settings}"
        )
        self.url = f"mqtt://127.0.0.1:{self.port}/site"
        self._clients = []

    def __exit__(self, *_):
        self.stop()
        for client in self._clients:
            client.disconnect()

    def subscribe(self, topic="site/#"):
        """A list that fills with (topic, text), also across a restart of the broker."""
        heard, ready = [], threading.Event()
        client = Client(
            CallbackAPIVersion.VERSION2, f"listener{len(self._clients)}", clean_session=False
        )
        client.reconnect_delay_set(1, 1)
        self._clients.append(client)
        client.on_connect = lambda *_: client.subscribe(topic, qos=1)
        client.on_subscribe = lambda *_: ready.set()
        client.on_message = lambda _, __, m: heard.append((m.topic, m.payload.decode("latin-1")))
        client.connect("127.0.0.1", self.port)
        client.loop_start()
        wait_for(ready.is_set, "the subscription")
        return heard


class Hook(ThreadingHTTPServer):
    """A webhook that answers with `status`, and keeps the requests that it accepted."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _HookHandler)
        self.status, self.accepted = 204, []
        self.url = f"http://127.0.0.1:{self.server_port}/alerts"
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    @property
    def messages(self):
        return [body for _, body in self.accepted]

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _HookHandler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        status = self.server.status
        with suppress(ValueError, OSError):  # The sender may be killed halfway.
            if status == 204:
                self.server.accepted.append((self.headers, json.loads(body)))
            self.send_response(status)
            self.end_headers()

    def log_message(self, *_):
        pass


class Publisher(threading.Thread):
    """Plays videos into mediamtx in real time, without encoding them again.

    It starts when the path has a reader, so that the reader gets the very first frame.
    """

    def __init__(self, server, path, video, loop=False):
        super().__init__(daemon=True)
        self.server, self.path, self.video, self.loop = server, path, video, loop
        self.frozen = self.stopping = False
        self.began, self.connected = None, threading.Event()

    def run(self):
        url = f"rtsp://127.0.0.1:{self.server.port}/{self.path}"
        with (
            suppress(av.FFmpegError),  # The server may be killed.
            av.open(str(self.video)) as source,
            av.open(
                url, "w", format="rtsp", options={"rtsp_transport": self.server.transport}
            ) as output,
        ):
            stream = output.add_stream_from_template(source.streams.video[0])
            output.start_encoding()
            self.connected.set()
            wait_for(lambda: self.stopping or self.server.is_read(self.path), "a reader")
            self.began = time.monotonic()
            for packet in self._packets(source):
                time.sleep(max(0, self.began + packet.dts * packet.time_base - time.monotonic()))
                if self.stopping:
                    return
                if not self.frozen:
                    packet.stream = stream
                    output.mux(packet)
            time.sleep(0.5)  # The server drops what it has not passed on when we leave.

    def _packets(self, source):
        video, offset = source.streams.video[0], 0
        while True:
            for packet in source.demux(video):
                if packet.size:
                    packet.pts, packet.dts = packet.pts + offset, packet.dts + offset
                    yield packet
            if not self.loop:
                return
            offset += video.duration
            source.seek(0)

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stopping = True
        self.join()
