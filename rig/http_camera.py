"""An HTTP camera with the quirks of cheap ones, each under its own path."""

import base64
import hashlib
import io
import ssl
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.request import parse_http_list, parse_keqv_list

import numpy as np
from PIL import Image

_USER, _PASSWORD = "guard", "hunter2"
_DIGESTS = {"md5": "MD5", "sha": "SHA-256"}
_SCENE = np.random.default_rng(0).integers(40, 200, (15, 20)).repeat(8, 0).repeat(8, 1)


class HttpCamera(ThreadingHTTPServer):
    def __init__(self, fps=10, certificate=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.fps, self.sent, self.requests = fps, 0, 0
        self.video = b""
        self.is_black = self.is_off = False
        self._scheme = "https" if certificate else "http"
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificate.file, certificate.key)
            self.socket = context.wrap_socket(self.socket, server_side=True)
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def url(self, path, password=_PASSWORD):
        return f"{self._scheme}://{_USER}:{password}@127.0.0.1:{self.server_port}/{path}"

    def picture(self):
        self.sent += 1
        pixels = _SCENE + np.random.default_rng(self.sent).integers(0, 8, _SCENE.shape)
        content = io.BytesIO()
        Image.fromarray((pixels * (not self.is_black)).astype(np.uint8)).save(content, "JPEG")
        return content.getvalue()

    def __exit__(self, *_):
        self.is_off = True
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        camera, path = self.server, self.path[1:]
        if not self._is_authorized(algorithm := _DIGESTS.get(path)):
            scheme = f"Digest algorithm={algorithm}," if algorithm else "Basic"
            self._answer(401, {"WWW-Authenticate": f'{scheme} realm="camera", nonce="1"'})
            return
        camera.requests += 1
        if camera.is_off or (path == "busy-snapshot" and camera.requests % 3 == 0):
            self._answer(503, {})
        elif path == "video":
            self._answer(200, {"Content-Type": "video/mp2t"})
            self.wfile.write(camera.video)
        elif path == "moved":
            self._answer(302, {"Location": "/stream"})
        elif path.endswith("snapshot"):
            self._answer(200, {"Content-Type": "image/jpeg"})
            self.wfile.write(camera.picture())
        else:
            kind = "text/plain" if path == "bare" else "multipart/x-mixed-replace; boundary=next"
            self._answer(200, {"Content-Type": kind})
            head = {
                "bare": b"",
                "wrong-boundary": b"\n--other\nContent-length: 7\n\n",
            }.get(path, b"\r\n--next\r\nContent-Type: image/jpeg\r\n\r\n")
            with suppress(OSError):
                while not camera.is_off:
                    self.wfile.write(head + camera.picture())
                    time.sleep(1 / camera.fps)

    def _is_authorized(self, algorithm):
        given = self.headers.get("Authorization", " ").partition(" ")[2]
        if not algorithm:
            return base64.b64decode(given) == f"{_USER}:{_PASSWORD}".encode()

        def digest(text):
            return hashlib.new(algorithm.replace("-", ""), text.encode()).hexdigest()

        wanted = digest(f"{digest(f'{_USER}:camera:{_PASSWORD}')}:1:{digest(f'GET:{self.path}')}")
        return parse_keqv_list(parse_http_list(given)).get("response") == wanted

    def _answer(self, status, headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()

    def log_message(self, *_):
        pass
