import atexit
import contextlib
import gc
import logging
import os
import shutil
from types import SimpleNamespace

import psutil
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


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """A bare machine skips the tests that it cannot run. In CI, a skip for any reason fails."""
    report = yield
    if report.skipped and os.environ.get("KGWATCH_NO_SKIPS"):
        report.outcome, report.longrepr = "failed", f"No test may skip here. {report.longrepr}"
    return report


@pytest.fixture(scope="session", autouse=True)
def no_server_outlives_the_tests():
    yield
    for process in psutil.Process().children(recursive=True):
        with contextlib.suppress(psutil.NoSuchProcess):
            if "resource_tracker" not in str(process.cmdline()):
                process.kill()


@pytest.fixture(autouse=True)
def log_reaches_pytest():
    """`main` leaves the log writing to its caller's standard error."""
    log = logging.getLogger("kgwatch")
    log.handlers, log.propagate = [], True


@pytest.fixture(scope="session")
def once(tmp_path_factory):
    """`once(name, fill)` gives a folder that `fill` made, once for all the workers of a run."""
    root = tmp_path_factory.getbasetemp()
    root = (root.parent if "PYTEST_XDIST_WORKER" in os.environ else root) / "once"

    def once(name, fill):
        folder, done = root / name, root / f"{name}.done"
        with FileLock(root / f"{name}.lock"):
            if not done.exists():
                shutil.rmtree(folder, ignore_errors=True)
                fill(folder)
                done.touch()
        return folder

    return once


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
    atexit.unregister(gc.freeze)  # `main` has left it


@pytest.fixture(scope="session")
def real_data():
    folder = CHECKOUT.parent / "shared" / "data"
    if not folder.is_dir():
        pytest.skip(f"the real surveillance data is not at {folder}")
    return folder


@pytest.fixture(scope="session")
def synthetic(once):
    """manifest.csv, and clips such as Normal/000.mp4, Fighting/000.mp4 and Arson/000.mp4."""
    from kgwatch.video.synthetic import draw_dataset

    return once("synthetic", lambda folder: draw_dataset(folder, clips=FEW_CLIPS))


@pytest.fixture(scope="session")
def packaged(pytestconfig, once):
    """A default workspace up to its bundle: the real encoder, on the clips of `synthetic`.

    It stays in pytest's cache, where DVC reruns what a change of code makes stale.
    `pytest --cache-clear` also builds the encoder anew.
    """

    def fill(folder):
        from kgwatch.training.encoders.text import DEFAULT_ENCODER
        from kgwatch.training.encoders.towers import load_towers

        kept = pytestconfig.cache.mkdir("kgwatch-workspace")
        with FileLock(kept.with_suffix(".lock")):
            load_towers(DEFAULT_ENCODER)  # the commands below cannot download it
            (kept / "params.yaml").unlink(missing_ok=True)  # the defaults may have changed
            kgwatch(kept, "init")
            kgwatch(kept, "package")
            copy_workspace(kept, folder)

    return once("packaged", fill)


@pytest.fixture(scope="session")
def encoder_folder(packaged):
    return packaged / "artifacts" / "encoder"


@pytest.fixture(scope="session")
def bundle_folder(packaged):
    """Its missions are Arson and Fighting. Copy it before changing it."""
    return packaged / "artifacts" / "bundle"


@pytest.fixture(scope="session")
def finished(packaged, once):
    """A workspace after a default `kgwatch run`, and what that printed. Copy it to change it."""

    def fill(folder):
        workspace = copy_workspace(packaged, folder / "workspace")
        (folder / "output").write_text(kgwatch(workspace, "run"))

    folder = once("finished", fill)
    return SimpleNamespace(folder=folder / "workspace", output=(folder / "output").read_text())


@pytest.fixture
def workspace(finished, tmp_path):
    return copy_workspace(finished.folder, tmp_path / "workspace")
