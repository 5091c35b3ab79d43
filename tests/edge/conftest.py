import shutil
from pathlib import Path

import pytest

from kgwatch.edge.store.database import State
from rig.footage import draw_routine, prime_for_update
from rig.servers import Hook, Mediamtx, Mosquitto
from rig.watch import Watch
from tests.edge.namespaces import in_namespace
from tests.programs import require_program

BASE_INSTALL = """
import sys
absent = "torch transformers scipy pandas matplotlib mlflow prefect dvc openai bs4"
sys.modules.update(dict.fromkeys(absent.split()))
"""


@pytest.fixture
def state(tmp_path):
    with State.claim(tmp_path / "state") as state:
        yield state


@pytest.fixture
def mediamtx(tmp_path):
    require_program("mediamtx")
    with Mediamtx(tmp_path) as server:
        yield server


@pytest.fixture
def mosquitto(tmp_path):
    require_program("mosquitto")
    with Mosquitto(tmp_path) as server:
        yield server


@pytest.fixture
def hook():
    with Hook() as server:
        yield server


@pytest.fixture(scope="session")
def routine(tmp_path_factory):
    return draw_routine(tmp_path_factory.mktemp("routine") / "yard.mp4")


@pytest.fixture(scope="session")
def primed(bundle_folder, tmp_path_factory):
    return prime_for_update(bundle_folder, tmp_path_factory.mktemp("primed"))


@pytest.fixture(scope="session")
def shifted(bundle_folder, primed, routine, tmp_path_factory):
    """A finished watch that made an update, with only loopback and no training libraries."""
    folder = shutil.copytree(primed.state, tmp_path_factory.mktemp("shifted") / "state")
    isolated = in_namespace("--net", f"{require_program('ip')} link set lo up")
    with Watch(bundle_folder, folder, routine, before=BASE_INSTALL, wrapper=isolated) as watch:
        watch.until(lambda: "review page" in watch.log, "the start")
        watch.interfaces = Path(f"/proc/{watch.process.pid}/net/dev").read_text().splitlines()[2:]
        assert watch.finish() == 0, watch.log
    return watch


@pytest.fixture
def adapted(shifted, tmp_path):
    """A state of the test's own, with events and an adapted graph."""
    return shutil.copytree(shifted.state, tmp_path / "adapted")
