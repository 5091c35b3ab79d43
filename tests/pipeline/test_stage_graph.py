import ast
import re
from pathlib import Path

import pytest
import yaml

import kgwatch
from kgwatch.cli.main import build_parser
from kgwatch.pipeline.stage_graph import STAGES, leading_to
from kgwatch.pipeline.workspace import init_workspace
from tests.workspaces import CHECKOUT

CODE = Path(kgwatch.__file__).parent
NO_BEARING_ON_RESULTS = ("progress.py", "telemetry.py", "pipeline/tracking/")


def imports_of(path):
    source = re.sub(r"if TYPE_CHECKING:\n(    .*\n)+", "", path.read_text())
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.ImportFrom) and node.module.startswith("kgwatch"):
            package = CODE.joinpath(*node.module.split(".")[1:])
            for candidate in (package, *(package / alias.name for alias in node.names)):
                if candidate.with_suffix(".py").is_file():
                    yield candidate.with_suffix(".py")


@pytest.mark.parametrize("stage", STAGES, ids=lambda stage: stage.name)
def test_a_stage_declares_all_the_code_that_it_imports(stage):
    reached, waiting = set(), [CODE / "pipeline/stages" / f"{stage.name}.py"]
    while waiting:
        name = (path := waiting.pop()).relative_to(CODE).as_posix()
        if name not in reached and not name.startswith(NO_BEARING_ON_RESULTS):
            reached.add(name)
            if name != "pipeline/params.py":  # it imports every stage's settings
                waiting += imports_of(path)
    assert not {name for name in reached if not any(map(Path(name).is_relative_to, stage.source))}
    assert all((CODE / source).exists() for source in stage.source)


def test_stages_come_in_order_and_each_has_a_command():
    made = set()
    for stage in STAGES:
        assert made.issuperset(stage.deps)
        made.update(stage.outs)
        assert build_parser().parse_args([stage.name]).stage == stage.name
    assert [stage.name for stage in leading_to("simulate")] == ["prepare", "kg", "simulate"]


def test_the_checkouts_dvc_file_is_current(tmp_path, monkeypatch):
    """If this fails, run `kgwatch init` in the checkout."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "src").symlink_to(CODE.parent)
    init_workspace()

    def without_inputs(folder):
        content = yaml.safe_load((folder / "dvc.yaml").read_text())
        for entry in content["stages"].values():
            entry["deps"] = [dep for dep in entry["deps"] if dep.startswith(("src/", "artifacts/"))]
        return content

    assert without_inputs(CHECKOUT) == without_inputs(tmp_path)
