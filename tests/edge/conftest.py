import pytest

from kgwatch.edge.state import State
from tests.edge.rig import Hook, Mediamtx, Mosquitto


@pytest.fixture
def state(tmp_path):
    with State.claim(tmp_path / "state") as state:
        yield state


@pytest.fixture
def mediamtx(tmp_path):
    with Mediamtx(tmp_path) as server:
        yield server


@pytest.fixture
def mosquitto(tmp_path):
    with Mosquitto(tmp_path) as server:
        yield server


@pytest.fixture
def hook():
    with Hook() as server:
        yield server
