import json

import yaml

from kgwatch.evaluation.simulation.tuning import LAGS, MOMENTS_A_DAY
from tests.pipeline.feature_sets import write_features
from tests.workspaces import kgwatch


def test_tune_writes_its_choice_to_the_parameters(tmp_path):
    write_features(tmp_path / "shop", labels=("Normal", "Stealing", "Robbery"))
    kgwatch(tmp_path, "init")
    assert "validation AUC" in kgwatch(tmp_path, "tune", "--data", "shop")
    report = json.loads((tmp_path / "reports" / "tuning.json").read_text())
    adapt = yaml.safe_load((tmp_path / "params.yaml").read_text())["adapt"]
    assert (adapt["window"], adapt["lag"]) == (report["chosen"]["window"], report["chosen"]["lag"])
    tried = {(trial["window"], trial["lag"]) for trial in report["trials"]}
    assert len(tried) == len(MOMENTS_A_DAY) * len(LAGS)
