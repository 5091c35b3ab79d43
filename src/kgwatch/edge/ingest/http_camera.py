"""Cameras that speak HTTP: a stream of JPEG pictures, or one picture for each request."""

import hashlib
import time
import urllib.error
import urllib.request
from collections.abc import Callable, Generator
from contextlib import suppress
from http.client import HTTPException, HTTPResponse

from kgwatch.edge.addresses import Address
from kgwatch.edge.tls import Trust, failure_in_words
from kgwatch.errors import KgwatchError
from kgwatch.video.container import Stalled
from kgwatch.video.jpeg_stream import JPEG_START

POLL_EVERY_S = 0.25
_CHUNK_BYTES = 65_536


class _DigestLogin(urllib.request.HTTPDigestAuthHandler):
    """Takes a password beyond ASCII and an algorithm in lower case, which urllib refuses."""

    def get_algorithm_impls(
        self, algorithm: str
    ) -> tuple[Callable[[str], str], Callable[[str, str], str]]:
        def digest(*parts: str) -> str:
            name = algorithm.lower().replace("-", "")
            return hashlib.new(name, ":".join(parts).encode()).hexdigest()

        return digest, digest


class HttpCamera:
    """The password is sent only when the camera asks for it, and never to another host."""

    def __init__(self, address: Address, trust: Trust, timeout_s: float) -> None:
        self._url = f"{address}{address.target}"
        self._timeout_s = timeout_s
        passwords = urllib.request.HTTPPasswordMgrWithDefaultRealm()
        if address.login:
            passwords.add_password(None, str(address), *address.login)
        self._opener = urllib.request.OpenerDirector()
        for handler in (
            urllib.request.HTTPHandler(),
            urllib.request.HTTPSHandler(context=trust.context()),
            _DigestLogin(passwords),
            urllib.request.HTTPBasicAuthHandler(passwords),
            urllib.request.HTTPRedirectHandler(),
            urllib.request.HTTPErrorProcessor(),
            urllib.request.HTTPDefaultErrorHandler(),
            urllib.request.UnknownHandler(),
        ):
            self._opener.add_handler(handler)

    def request(self) -> HTTPResponse:
        try:
            response = self._opener.open(self._url, timeout=self._timeout_s)
            response.peek()
        except (OSError, HTTPException) as error:
            raise failure("open", error) from None
        return response

    def chunks(self, response: HTTPResponse) -> Generator[bytes]:
        """The bytes of this answer and of those to further requests, with b"" after each."""
        due = time.monotonic()
        while True:
            try:
                with response:
                    yield from iter(lambda: response.read1(_CHUNK_BYTES), b"")  # noqa: B023
            except (OSError, HTTPException) as error:
                raise failure("read", error) from None
            yield b""
            due = max(due + POLL_EVERY_S, time.monotonic())
            time.sleep(max(0, due - time.monotonic()))
            response = self._request_patiently()

    def _request_patiently(self) -> HTTPResponse:
        """A busy camera refuses a request now and then."""
        deadline = time.monotonic() + self._timeout_s / 2
        while time.monotonic() < deadline:
            with suppress(KgwatchError):
                return self.request()
            time.sleep(POLL_EVERY_S)
        return self.request()


def holds_jpeg(response: HTTPResponse) -> bool:
    kind = response.headers.get("Content-Type", "").lower()
    start = response.peek().lstrip()
    return "multipart" in kind or "jpeg" in kind or start.startswith((JPEG_START, b"--"))


def failure(action: str, error: BaseException) -> KgwatchError:
    if isinstance(error, urllib.error.HTTPError):
        error.close()
        hint = ": check its user name and password" if error.code == 401 else ""
        return KgwatchError(f"cannot {action} the stream: HTTP {error.code}{hint}")
    if isinstance(error, urllib.error.URLError) and isinstance(error.reason, OSError):
        error = error.reason
    if isinstance(error, TimeoutError):
        return Stalled(f"cannot {action} the stream: nothing arrived in time")
    return KgwatchError(f"cannot {action} the stream: {failure_in_words(error)}")
