"""Who may reach the review page: where it listens, and which requests it refuses."""

import hmac
import ipaddress
import socket
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from flask import Request, abort
from werkzeug.datastructures import WWWAuthenticate
from werkzeug.exceptions import Unauthorized

from kgwatch.errors import KgwatchError

DEFAULT_PORT = 8750
TOKEN_VARIABLE = "KGWATCH_TOKEN"
_SHORTEST_TOKEN = 16


def _ip(text: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(text)
    except ValueError:
        return None


@dataclass(frozen=True)
class Access:
    address: ipaddress.IPv4Address | ipaddress.IPv6Address
    port: int | None
    """`None` for the default port, or any free one if that is taken."""
    token: str = field(repr=False)
    names: frozenset[str]
    """Host names by which the page may be asked for."""

    @classmethod
    def parse(cls, listen: str | None, token: str, names: list[str]) -> "Access":
        host, _, port = (listen or "").rpartition(":")
        address = _ip("127.0.0.1" if host in ("", "localhost") else host.strip("[]"))
        if address is None or (listen and not (port.isdecimal() and int(port) < 65_536)):
            raise KgwatchError("--listen takes an IP address and a port, such as 127.0.0.1:8750")
        # A host name means that a proxy brings the page to others, so it needs the token too.
        if (token or names or not address.is_loopback) and len(token) < _SHORTEST_TOKEN:
            raise KgwatchError(
                f"set {TOKEN_VARIABLE} to a secret of at least {_SHORTEST_TOKEN} characters: "
                "the review page needs one to be reached from beyond this machine"
            )
        known = frozenset({"localhost", *(name.lower() for name in names)})
        return cls(address, int(port) if listen else None, token, known)

    def listen(self) -> socket.socket:
        family = socket.AF_INET if self.address.version == 4 else socket.AF_INET6
        for port in (DEFAULT_PORT, 0) if self.port is None else (self.port,):
            try:
                return socket.create_server((str(self.address), port), family=family)
            except OSError as error:
                reason = error.strerror
        raise KgwatchError(f"cannot serve the review page: {reason}")

    def check(self, request: Request) -> None:
        host = request.headers.get("Host", "").lower()
        if not self._is_own(host):
            abort(403, "This Host is not known here. See --allow-host.")
        origin = request.headers.get("Origin")
        site = request.headers.get("Sec-Fetch-Site", "none")
        own_origins = (None, f"http://{host}", f"https://{host}")
        if site not in ("none", "same-origin") or origin not in own_origins:
            abort(403, "Cross-site requests are refused. Type the address, or use a bookmark.")
        login = request.authorization
        given = (login.token or login.password or "") if login else ""
        if self.token and not hmac.compare_digest(given.encode(), self.token.encode()):
            challenge = WWWAuthenticate("basic", {"realm": "kgwatch: the password is the token"})
            raise Unauthorized(www_authenticate=challenge)

    def _is_own(self, host: str) -> bool:
        """A foreign name that resolves to this box would make its site the page's origin."""
        try:
            name = urlsplit(f"//{host}").hostname or ""
        except ValueError:
            return False
        if (address := _ip(name)) is None:
            return name in self.names
        return address == self.address or address.is_loopback or self.address.is_unspecified
