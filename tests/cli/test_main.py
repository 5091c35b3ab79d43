import subprocess
import sys

import pytest

from kgwatch.cli.main import main


def test_help_imports_only_the_standard_library():
    program = (
        "import sys; before = set(sys.modules)\n"
        "from kgwatch.cli.main import build_parser; build_parser().format_help()\n"
        "print(*{name.split('.')[0] for name in sys.modules.keys() - before})"
    )
    imported = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert set(imported) - sys.stdlib_module_names == {"kgwatch"}


def test_a_misplaced_url_is_not_repeated(capsys):
    with pytest.raises(SystemExit):
        main(["run", "rtsp://admin:pass word@127.0.0.1/stream"])
    message = capsys.readouterr().err
    assert "unrecognized arguments" in message
    assert "word" not in message


@pytest.mark.parametrize("command", ["run", "train", "schedule", "ui"])
def test_outside_a_workspace_nothing_is_written(capsys, tmp_path, monkeypatch, command):
    monkeypatch.chdir(tmp_path)
    assert main([command]) == 1
    assert "go to a workspace" in capsys.readouterr().err
    assert not list(tmp_path.iterdir())
