"""Running kgwatch and DVC in a workspace as a user would, but unable to leave loopback."""

import os
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

from ruamel.yaml import YAML

from kgwatch.telemetry import OPT_OUTS
from tests.programs import require_program

CHECKOUT = Path(__file__).resolve().parent.parent
SCRIPTS = Path(sysconfig.get_path("scripts"))
ATTEMPTS = ".kgwatch/attempts.log"
FEW_CLIPS = {"Normal": 24, "Fighting": 12, "Arson": 12}

_WITH_FEW_CLIPS = f"""
import sys
from kgwatch.cli.main import main
from kgwatch.video.synthetic import CLIPS
CLIPS.update({FEW_CLIPS})
sys.exit(main())
"""


def guarded_environment(folder):
    paths = [str(CHECKOUT / "tests" / "loopback_only"), os.environ.get("PYTHONPATH")]
    return os.environ | {
        "PYTHONPATH": os.pathsep.join(filter(None, paths)),
        "ATTEMPTS_LOG": str(folder / ATTEMPTS),
    }


def run(folder, *command, fails=False):
    """All that the command printed. It must succeed or fail as told, and without a traceback."""
    # The product must switch telemetry off by itself, and libraries go quiet in CI and in pytest.
    hidden = {*OPT_OUTS, "CI", "GITHUB_ACTIONS", "PYTEST_CURRENT_TEST", "PYTEST_VERSION"}
    environment = {k: v for k, v in guarded_environment(folder).items() if k not in hidden}
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    output = done.stdout + done.stderr
    assert bool(done.returncode) == fails, output
    assert "Traceback" not in output, output
    return output


def kgwatch(folder, *arguments, fails=False):
    """With a smaller synthetic set than the default."""
    return run(folder, sys.executable, "-c", _WITH_FEW_CLIPS, *arguments, fails=fails)


def dvc(folder, *arguments):
    return run(folder, SCRIPTS / "dvc", *arguments)


def git(folder, *arguments):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    return run(folder, require_program("git"), *identity, *arguments)


def copy_workspace(source, folder):
    """Without its MLflow store, whose runs point at the source's files."""
    return shutil.copytree(source, folder, symlinks=True, ignore=shutil.ignore_patterns("mlruns"))


def edit_params(folder, **sections):
    params = YAML().load(folder / "params.yaml")
    for key, value in sections.items():
        params[key] = {**params[key], **value} if isinstance(value, dict) else value
    YAML().dump(params, folder / "params.yaml")
