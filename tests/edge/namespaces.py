"""Linux namespaces, for a network or a disk of a test's own."""

import subprocess

import pytest

from tests.programs import require_program


def in_namespace(kind, setup):
    """A prefix that runs a command in a new namespace, after the shell command `setup`."""
    prefix = [require_program("unshare"), "--map-root-user", kind]
    if subprocess.run([*prefix, "true"], check=False).returncode:
        pytest.skip("this machine does not let users make namespaces")
    return [*prefix, "sh", "-c", f'{setup} && exec "$@"', "sh"]
