"""A private authority, and a certificate from it for 127.0.0.1. It needs the openssl program."""

import hashlib
import ssl
import subprocess
from types import SimpleNamespace


def make_certificate(folder):
    def make(name, *options):
        command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2"
        files = "-keyout", f"{name}.key", "-out", f"{name}.pem", "-subj", f"/CN={name}"
        subprocess.run(
            [*command.split(), *files, *options], cwd=folder, check=True, capture_output=True
        )
        return folder / f"{name}.pem"

    authority = make("authority")
    signed = "-CA", "authority.pem", "-CAkey", "authority.key"
    file = make("server", *signed, "-addext", "subjectAltName=IP:127.0.0.1")
    fingerprint = hashlib.sha256(ssl.PEM_cert_to_DER_cert(file.read_text())).hexdigest()
    return SimpleNamespace(
        authority=authority, file=file, key=folder / "server.key", fingerprint=fingerprint
    )
