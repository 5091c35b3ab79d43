import json

import yaml

from tests.workspaces import kgwatch


def test_tune_writes_its_choice_to_the_parameters(workspace):
    assert "validation AUC" in kgwatch(workspace, "tune")
    report = json.loads((workspace / "reports" / "tuning.json").read_text())
    adapt = yaml.safe_load((workspace / "params.yaml").read_text())["adapt"]
    assert (adapt["window"], adapt["lag"]) == (report["chosen"]["window"], report["chosen"]["lag"])
    assert len({(trial["window"], trial["lag"]) for trial in report["trials"]}) == 12
