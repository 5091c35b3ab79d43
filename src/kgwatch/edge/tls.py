"""Which certificates are trusted, and failed connections in words that hold no address."""

import hashlib
import ssl
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Trust:
    authorities: str = field(default="", repr=False)
    """Certificates in PEM, trusted besides the system's."""
    fingerprint: str = ""
    """The SHA-256, in hexadecimal, of the only certificate to accept, whatever its name and age."""

    def context(self) -> ssl.SSLContext:
        if self.fingerprint:
            pinned = _PinnedContext(ssl.PROTOCOL_TLS_CLIENT)
            pinned.check_hostname, pinned.verify_mode = False, ssl.CERT_NONE
            pinned.fingerprint = self.fingerprint
            return pinned
        context = ssl.create_default_context()
        # Python 3.13 became strict about extensions that many private authorities leave out.
        context.verify_flags &= ~ssl.VERIFY_X509_STRICT
        if self.authorities:
            context.load_verify_locations(cadata=self.authorities)
        return context


class _PinnedContext(ssl.SSLContext):
    fingerprint: str

    def wrap_socket(self, *arguments: Any, **options: Any) -> ssl.SSLSocket:
        connection = super().wrap_socket(*arguments, **options)
        found = hashlib.sha256(connection.getpeercert(binary_form=True) or b"").hexdigest()
        if found != self.fingerprint:
            connection.close()
            error = ssl.SSLCertVerificationError()
            error.verify_message = f"it has another fingerprint, {found}"
            raise error
        return connection


def failure_in_words(error: BaseException) -> str:
    if isinstance(error, ssl.SSLCertVerificationError):
        return f"its TLS certificate is not trusted ({error.verify_message.rstrip('.')})"
    if isinstance(error, ssl.SSLError):
        return f"TLS failed ({error.reason})"
    return getattr(error, "strerror", None) or type(error).__name__
