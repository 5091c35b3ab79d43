import json
import shutil
from types import SimpleNamespace

import pytest

from kgwatch.cli.main import main
from tests.workspaces import CHECKOUT


@pytest.fixture(scope="session")
def tiny_bundle(once):
    """Its encoder is a tiny random one, so that minutes of video cost seconds."""
    archive = CHECKOUT / "tests/released/0.1.0.tar.xz"
    return once("tiny", lambda to: shutil.unpack_archive(archive, to, filter="data")) / "bundle"


@pytest.fixture
def scan(tiny_bundle, capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def scan(*arguments, bundle=tiny_bundle):
        status = main(["scan", "--bundle", str(bundle), *map(str, arguments)])
        output = capsys.readouterr()
        events = [json.loads(line) for line in output.out.splitlines()]
        return SimpleNamespace(status=status, events=events, log=output.err)

    return scan
