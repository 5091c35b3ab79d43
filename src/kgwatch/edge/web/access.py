"""Who may reach the console: where it listens, its secret, and which requests it refuses."""

import hmac
import ipaddress
import logging
import os
import secrets
import socket
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from urllib.parse import urlsplit

from flask import Request, abort
from werkzeug.datastructures import WWWAuthenticate
from werkzeug.exceptions import Unauthorized

from kgwatch.edge.store.events import EventRecord
from kgwatch.errors import KgwatchError

log = logging.getLogger(__name__)

DEFAULT_PORT = 8750
TOKEN_VARIABLE = "KGWATCH_TOKEN"
_SHORTEST_TOKEN = 16
_MONITORING = ("/healthz", "/metrics")
_PROXY_HEADERS = ("Forwarded", "X-Forwarded-For", "X-Real-IP")


def _ip(text: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(text)
    except ValueError:
        return None


def _host_name(url: str) -> str:
    try:
        return urlsplit(url).hostname or ""
    except ValueError:
        return ""


@dataclass(frozen=True)
class Access:
    address: ipaddress.IPv4Address | ipaddress.IPv6Address
    port: int | None
    """`None` for the default port, or any free one if that is taken."""
    token: str = field(repr=False)
    names: frozenset[str]
    """Host names by which the console is reached from elsewhere, as through a proxy."""
    own_token: bool = False
    """Whether the box made the token, and so has to tell it to its owner."""

    @classmethod
    def parse(cls, listen: str | None, token: str, names: list[str]) -> Access:
        host, _, port = (listen or "").rpartition(":")
        address = _ip("127.0.0.1" if host in ("", "localhost") else host.strip("[]"))
        if address is None or (listen and not (port.isdecimal() and int(port) < 65_536)):
            raise KgwatchError("--listen takes an IP address and a port, such as 127.0.0.1:8750")
        if token and len(token := token.strip()) < _SHORTEST_TOKEN:
            raise KgwatchError(
                f"{TOKEN_VARIABLE} needs at least {_SHORTEST_TOKEN} characters. "
                "Without it, the box makes a token of its own"
            )
        known = frozenset(_host_name(n if "//" in n else f"//{n}") or n for n in names)
        return cls(address, int(port) if listen else None, token, known)

    def with_token(self, state_folder: Path) -> Access:
        """Unless the user gave a token, take the state's own, which is made on first use."""
        if self.token:
            return self
        file, token = state_folder / "token", ""
        with suppress(OSError, UnicodeError):
            token = file.read_text().strip()
        if len(token) < _SHORTEST_TOKEN:
            token = secrets.token_urlsafe(24)
            try:
                file.unlink(missing_ok=True)
                with open(file, "x", opener=lambda path, flags: os.open(path, flags, 0o600)) as out:
                    out.write(token + "\n")
            except OSError as error:
                log.warning("cannot write %s, so the token ends with this run: %s", file, error)
        return replace(self, token=token, own_token=True)

    def listen(self) -> socket.socket:
        family = socket.AF_INET if self.address.version == 4 else socket.AF_INET6
        for port in (DEFAULT_PORT, 0) if self.port is None else (self.port,):
            try:
                return socket.create_server((str(self.address), port), family=family)
            except OSError as error:
                reason = error.strerror
        raise KgwatchError(f"cannot serve the console: {reason}")

    def links(self, base: str, event: EventRecord) -> dict[str, str | None]:
        """An event's page, and its media, each with a key that opens that one file.

        With an empty `base`, they are relative to the console's address.
        """
        base = base and base.rstrip("/") + "/"
        clip = event.clip if event.type == "end" else event.clip_name
        media = {"snapshot_url": event.snapshot, "clip_url": clip, "main_clip_url": event.main_clip}
        return {"url": f"{base}#/events/{event.id}"} | {
            link: name and f"{base}{name}?key={self._key(name)}" for link, name in media.items()
        }

    def _key(self, name: str) -> str:
        return hmac.digest(self.token.encode(), name.encode(), "sha256").hex()[:32]

    def check(self, request: Request) -> None:
        """Raise the HTTP error that refuses a request, if it is to be refused."""
        host = request.headers.get("Host", "").lower()
        if not self._is_own(name := _host_name(f"//{host}")):
            abort(403, f"The box does not know the name {name!r}. Add it with --allow-host.")
        if request.endpoint in ("page", "static"):
            return  # They hold nothing of the site, and a link from anywhere must open them.
        if request.endpoint == "events.media" and "key" in request.args:
            if not _same(request.args["key"], self._key(request.path.lstrip("/"))):
                abort(403, "This link is incomplete, or the box's token has changed since.")
            return
        self._check_origin(request, host)
        if not (request.path in _MONITORING and self._is_local(request)):
            self._check_token(request)

    def _check_origin(self, request: Request, host: str) -> None:
        """A proxy may replace Host with the box's address, so an allowed name is an origin too."""
        if request.headers.get("Sec-Fetch-Site", "none") not in ("none", "same-origin"):
            abort(403, "Requests from other sites are refused.")
        origin = request.headers.get("Origin")
        if origin in (None, f"http://{host}", f"https://{host}"):
            return
        if (name := _host_name(origin or "")) not in self.names:
            abort(403, f"The box refuses pages at {name!r}. For a proxy, add it with --allow-host.")

    def _check_token(self, request: Request) -> None:
        login = request.authorization
        given = (login.token or login.password or "") if login else ""
        if not self.token or not _same(given, self.token):
            # A Basic challenge would put the browser's own dialog over the console's.
            scheme = "bearer" if login and login.type == "bearer" else "basic"
            challenge = WWWAuthenticate(scheme, {"realm": "kgwatch: the password is the token"})
            text = "This is not the box's token." if given else "This needs the box's token."
            raise Unauthorized(text, www_authenticate=challenge)

    def _is_own(self, name: str) -> bool:
        """A foreign name that resolves to this box would make its site the page's origin."""
        if name == "localhost" or name in self.names:
            return True
        address = _ip(name)
        return address is not None and (
            address == self.address or address.is_loopback or self.address.is_unspecified
        )

    def _is_local(self, request: Request) -> bool:
        """What a proxy on this machine passes on comes from loopback too, perhaps unmarked."""
        peer = _ip(request.remote_addr or "")
        proxied = self.names or any(header in request.headers for header in _PROXY_HEADERS)
        return peer is not None and peer.is_loopback and not proxied


def _same(given: str, secret: str) -> bool:
    return hmac.compare_digest(given.encode(), secret.encode())
