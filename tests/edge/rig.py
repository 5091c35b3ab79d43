"""Real servers, cameras and `kgwatch watch` processes on loopback, for tests and benchmarks."""

import base64
import getpass
import hashlib
import json
import os
import re
import signal
import socket
import subprocess
import sys
import threading
import time
import urllib.error
import urllib.request
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import av
import pytest
import yaml
from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

from tests.programs import require_program

PASSWORD = "s3cr/et@?#word"
"""Of the RTSP server's one reader, `guard`. It has every character that splits a URL."""
MAIN = "import sys; from kgwatch.cli.main import main; sys.exit(main())"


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
        self.command = [require_program(name)]

    def start(self):
        with self.log.open("ab") as log:
            self.process = subprocess.Popen(
                [*self.command, self.config], stdout=log, stderr=log, cwd=self.config.parent
            )
        wait_for(self._listening, self.command[0])

    def _listening(self):
        assert self.process.poll() is None, self.log.read_text()
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    def stop(self):
        self.process.terminate()
        self.process.wait()

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()


class Mediamtx(Server):
    def __init__(self, folder):
        super().__init__(folder, "mediamtx")
        settings = dict.fromkeys(("rtmp", "hls", "webrtc", "srt"), False) | {
            "rtspAddress": f"127.0.0.1:{self.port}",
            "rtspTransports": ["tcp"],
            "readTimeout": "120s",
            "authInternalUsers": [
                {"user": "any", "permissions": [{"action": "publish"}]},
                {"user": "guard", "pass": _hashed(PASSWORD), "permissions": [{"action": "read"}]},
            ],
            "paths": {"all_others": None},
        }
        self.config.write_text(yaml.safe_dump(settings))

    def url(self, path):
        """As a user would write it. `Watch` puts the password in the environment."""
        return f"rtsp://guard:${{CAMERA_PASSWORD}}@127.0.0.1:{self.port}/{path}"

    def is_read(self, path):
        return f"is reading from path '{path}'" in self.log.read_text()


def _hashed(password):
    return "sha256:" + base64.b64encode(hashlib.sha256(password.encode()).digest()).decode()


class Mosquitto(Server):
    def __init__(self, folder):
        super().__init__(folder, "mosquitto")
        self.command.append("-c")
        self.config.write_text(
            f"listener {self.port} 127.0.0.1\nallow_anonymous true\n"
            f"user {getpass.getuser()}\npersistence true\n"
        )
        self.url = f"mqtt://127.0.0.1:{self.port}/site"
        self._clients = []

    def __exit__(self, *_):
        for client in self._clients:
            client.disconnect()
        self.stop()

    def subscribe(self):
        """A list that fills with (topic, text), also across a restart of the broker."""
        heard, ready = [], threading.Event()
        client = Client(CallbackAPIVersion.VERSION2, "listener", clean_session=False)
        client.reconnect_delay_set(1, 1)
        self._clients.append(client)
        client.on_connect = lambda *_: client.subscribe("site/#", qos=1)
        client.on_subscribe = lambda *_: ready.set()
        client.on_message = lambda _, __, m: heard.append((m.topic, m.payload.decode()))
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
        self.began = None

    def run(self):
        url = f"rtsp://127.0.0.1:{self.server.port}/{self.path}"
        with (
            suppress(av.FFmpegError),  # The server may be killed.
            av.open(str(self.video)) as source,
            av.open(url, "w", format="rtsp", options={"rtsp_transport": "tcp"}) as output,
        ):
            stream = output.add_stream_from_template(source.streams.video[0])
            output.start_encoding()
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


def in_namespace(kind, setup):
    """A prefix that runs a command in a new namespace, after the shell command `setup`."""
    prefix = [require_program("unshare"), "--map-root-user", kind]
    if subprocess.run([*prefix, "true"], check=False).returncode:
        pytest.skip("this machine does not let users make namespaces")
    return [*prefix, "sh", "-c", f'{setup} && exec "$@"', "sh"]


def kgwatch(*arguments, **options):
    command = [sys.executable, "-c", MAIN, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, check=False, **options)


class Watch:
    """A running `kgwatch watch`. `before` is Python to run first, to inject a fault."""

    def __init__(self, bundle, state, *arguments, before="pass", wrapper=()):
        self.state = state
        self.messages, self.arrivals, self._log = [], [], []
        command = [*wrapper, sys.executable, "-c", f"{before}\n{MAIN}", "watch", *arguments]
        command += ["--bundle", bundle, "--state", state, "--listen", "127.0.0.1:0"]
        self.process = subprocess.Popen(
            list(map(str, command)),
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            env=os.environ | {"CAMERA_PASSWORD": PASSWORD},
        )
        self._readers = [
            threading.Thread(target=self._read_messages),
            threading.Thread(target=self._log.extend, args=(self.process.stderr,)),
        ]
        for reader in self._readers:
            reader.start()

    def _read_messages(self):
        for line in self.process.stdout:
            self.arrivals.append(time.monotonic())
            self.messages.append(json.loads(line))

    @property
    def log(self):
        return "".join(self._log)

    @property
    def events(self):
        return [message for message in self.messages if message["type"] == "end"]

    @property
    def url(self):
        return self.until(lambda: re.search(r"review page at (\S+)", self.log), "the page")[1]

    def until(self, condition, what, every_s=0.1):
        def check():
            ended = self.process.poll() is not None
            result = condition()
            assert result or not ended, f"watch ended before {what}:\n{self.log}"
            return result

        return wait_for(check, what, every_s=every_s)

    def request(self, path, body=None, headers=None):
        """The status and text of the page's answer."""
        data = None if body is None else json.dumps(body).encode()
        headers = {"Content-Type": "application/json"} | (headers or {})
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        try:
            answer = opener.open(urllib.request.Request(self.url + path, data, headers))
        except urllib.error.HTTPError as error:
            answer = error
        with answer:
            return answer.status, answer.read().decode(errors="replace")

    def status(self):
        return json.loads(self.request("api/status")[1])

    def camera(self, name):
        return next(camera for camera in self.status()["cameras"] if camera["name"] == name)

    def memory_mb(self, peak=False):
        """Resident memory without mapped files, which come and go, or its peak with them."""
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        found = re.search(rf"{'VmHWM' if peak else 'RssAnon'}:\s+(\d+)", status)
        return int(found[1]) * 1024 / 1e6 if found else 0

    def finish(self, sending=None, seconds=180):
        if sending:
            self.process.send_signal(sending)
        code = self.process.wait(seconds)
        for reader in self._readers:
            reader.join()
        return code

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.finish(signal.SIGKILL)
        self.process.__exit__(None, None, None)


def folder_mb(folder):
    total = 0
    for file in folder.rglob("*"):
        with suppress(FileNotFoundError):
            total += file.stat().st_size
    return total / 1e6
