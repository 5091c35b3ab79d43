"""Programs that some tests need besides Python. .ci/run installs them all."""

import shutil

import pytest


def require_program(name):
    """Its path. Without it a test is skipped on a bare machine, and fails in CI."""
    path = shutil.which(name)
    if path is None:
        pytest.skip(f"{name} is not on PATH; .ci/run shows how to install it")
    return path
