import shutil
import subprocess
import sys
import zipfile

from tests.workspaces import CHECKOUT


def test_the_wheel_is_whole_and_works_away_from_the_checkout(tmp_path):
    source, site, empty = tmp_path / "source", tmp_path / "site", tmp_path / "empty"
    junk = shutil.ignore_patterns("__pycache__", "*.egg-info", ".*")
    for folder in ("src", "flows"):
        shutil.copytree(CHECKOUT / folder, source / folder, ignore=junk)
    for name in ("pyproject.toml", "LICENSE"):
        shutil.copy(CHECKOUT / name, source)
    expected = {
        f"{package}/{path.relative_to(source / folder)}"
        for folder, package in (("src/kgwatch", "kgwatch"), ("flows", "kgwatch/flows"))
        for path in (source / folder).rglob("*")
        if path.is_file()
    }
    build = "from setuptools.build_meta import build_wheel; build_wheel('..')"
    subprocess.run([sys.executable, "-c", build], cwd=source, check=True, capture_output=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        assert {name for name in wheel.namelist() if name.startswith("kgwatch/")} == expected
        wheel.extractall(site)

    program = f"import sys; sys.path.insert(0, {str(site)!r}); from kgwatch.cli.main import main; "
    subprocess.run([sys.executable, "-c", program + f"main(['init', {str(empty)!r}])"], check=True)
    assert (empty / ".kgwatch/code").resolve() == (site / "kgwatch").resolve()
