"""Addresses of cameras and receivers, which may hold passwords and so are never shown whole."""

import os
import re
from dataclasses import dataclass, field
from urllib.parse import SplitResult, quote, unquote, urlsplit

from kgwatch.errors import KgwatchError

VARIABLE = re.compile(r"\$\{(\w+)\}")


@dataclass(frozen=True)
class Address:
    parts: SplitResult = field(repr=False)

    @classmethod
    def parse(cls, text: str, schemes: tuple[str, ...], role: str) -> Address:
        """Read a URL in which `${NAME}` stands for an environment variable."""
        url = expand(text, f"the address of {role}")
        try:
            parts = urlsplit(url)
            usable = parts.hostname and parts.hostname.encode("idna") and parts.port != 0
        except ValueError:
            usable = False
        # An @ past the host means that a / ? or # in the password was taken for the host's end.
        if not usable or "#" in url or "@" in parts.path + parts.query:
            raise KgwatchError(
                f"the address of {role} is not a valid URL. Percent-encode any / ? # or @ in a "
                "password, or put the password in a variable and write ${NAME} in its place"
            )
        if parts.scheme not in schemes:
            raise KgwatchError(f"the address of {role} must start with one of {', '.join(schemes)}")
        return cls(parts)

    @property
    def host(self) -> str:
        return str(self.parts.hostname)

    @property
    def login(self) -> tuple[str, str] | None:
        if self.parts.username is None:
            return None
        return unquote(self.parts.username), unquote(self.parts.password or "")

    @property
    def target(self) -> str:
        """The path and query, as an HTTP request names them."""
        query = f"?{self.parts.query}" if self.parts.query else ""
        return quote((self.parts.path or "/") + query, safe="%/?&=:+,;$!*'()[]")

    def __str__(self) -> str:
        """Scheme, host and port alone: some cameras take their password in the path or query."""
        return f"{self.parts.scheme}://{self.parts.netloc.rpartition('@')[2]}"


def expand(text: str, role: str) -> str:
    """Put each `${NAME}`'s value in its place, encoded where a URL needs that."""

    def value(match: re.Match[str]) -> str:
        found = os.environ.get(match[1])
        if found is None:
            raise KgwatchError(f"{role} needs the environment variable {match[1]}")
        in_login_or_query = "@" in text[match.end() :] or "?" in text[: match.start()]
        return quote(found, safe="") if in_login_or_query else found

    return VARIABLE.sub(value, text).strip()
