"""`kgwatch` as a process."""

import atexit
import json
import os
import re
import signal
import subprocess
import sys
import threading
import time
import urllib.error
import urllib.request
from contextlib import suppress
from pathlib import Path

from rig.servers import PASSWORD, wait_for

MAIN = "import sys; from kgwatch.cli.main import main; sys.exit(main())"
_OPENER = urllib.request.build_opener(urllib.request.ProxyHandler({}))  # Making one takes 6 ms.


def kgwatch(*arguments, **options):
    command = [sys.executable, "-c", MAIN, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, check=False, **options)


class Watch:
    """A running `kgwatch watch`. `before` is Python to run first, to inject a fault."""

    def __init__(self, bundle, state, *arguments, before="pass", wrapper=()):
        self.state = state
        self.messages, self.arrivals, self._log = [], [], []
        command = [*wrapper, sys.executable, "-c", f"{before}\n{MAIN}", "watch"]
        command += ["--bundle", bundle, "--state", state, "--listen", "127.0.0.1:0", *arguments]
        self.process = subprocess.Popen(
            list(map(str, command)),
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            env=os.environ | {"CAMERA_PASSWORD": PASSWORD},
        )
        atexit.register(self.process.kill)
        self._readers = [
            threading.Thread(target=self._read_messages, daemon=True),
            threading.Thread(target=self._log.extend, args=(self.process.stderr,), daemon=True),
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

    @property
    def token(self):
        """The one that the box made and printed."""
        return self.url and re.search(r"#token=(\S+)", self.log)[1]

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
        usual = {"Content-Type": "application/json", "Authorization": f"Bearer {self.token}"}
        headers = usual | (headers or {})
        try:
            answer = _OPENER.open(urllib.request.Request(self.url + path, data, headers))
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
