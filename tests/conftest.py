import os
from types import SimpleNamespace

import pytest
from filelock import FileLock
from hypothesis import HealthCheck, settings

from kgwatch.telemetry import switch_off_telemetry
from tests.workspaces import CHECKOUT, FEW_CLIPS, copy_workspace, kgwatch

switch_off_telemetry()

settings.register_profile(
    "quick",
    max_examples=50,
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("quick")


@pytest.fixture(scope="session", autouse=True)
def own_services(pytestconfig, tmp_path_factory):
    """No test reaches the developer's own MLflow or Prefect. All share one embedding cache."""
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.startswith(("MLFLOW_", "PREFECT_")):
                patch.delenv(name)
        switch_off_telemetry()
        patch.setenv("PREFECT_HOME", str(tmp_path_factory.mktemp("prefect")))
        patch.setenv("KGWATCH_CACHE", str(pytestconfig.cache.mkdir("kgwatch-cache")))
        yield


@pytest.fixture(scope="session")
def real_data():
    folder = CHECKOUT.parent / "shared" / "data"
    if not folder.is_dir():
        pytest.skip(f"the real surveillance data is not at {folder}")
    return folder


@pytest.fixture(scope="session")
def synthetic(tmp_path_factory):
    """manifest.csv, and clips such as Normal/000.mp4, Fighting/000.mp4 and Arson/000.mp4."""
    from kgwatch.video.synthetic import draw_dataset

    return draw_dataset(tmp_path_factory.mktemp("data") / "synthetic", clips=FEW_CLIPS).parent


@pytest.fixture(scope="session")
def packaged(pytestconfig, tmp_path_factory):
    """A default workspace up to its bundle: the real encoder, on the clips of `synthetic`.

    It stays in pytest's cache, where DVC reruns what a change of code makes stale.
    `pytest --cache-clear` also builds the encoder anew.
    """
    from kgwatch.training.encoders.text import DEFAULT_ENCODER
    from kgwatch.training.encoders.towers import load_towers

    kept = pytestconfig.cache.mkdir("kgwatch-workspace")
    with FileLock(kept.with_suffix(".lock")):
        load_towers(DEFAULT_ENCODER)  # the commands below cannot download it
        (kept / "params.yaml").unlink(missing_ok=True)  # the defaults may have changed
        kgwatch(kept, "init")
        kgwatch(kept, "package")
        return copy_workspace(kept, tmp_path_factory.mktemp("packaged") / "workspace")


@pytest.fixture(scope="session")
def encoder_folder(packaged):
    return packaged / "artifacts" / "encoder"


@pytest.fixture(scope="session")
def bundle_folder(packaged):
    """Its missions are Arson and Fighting. Copy it before changing it."""
    return packaged / "artifacts" / "bundle"


@pytest.fixture(scope="session")
def finished(packaged, tmp_path_factory):
    """A workspace after a default `kgwatch run`, and what that printed. Copy it to change it."""
    folder = copy_workspace(packaged, tmp_path_factory.mktemp("finished") / "workspace")
    return SimpleNamespace(folder=folder, output=kgwatch(folder, "run"))


@pytest.fixture
def workspace(finished, tmp_path):
    return copy_workspace(finished.folder, tmp_path / "workspace")
