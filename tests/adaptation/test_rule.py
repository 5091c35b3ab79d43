import re
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from kgwatch.adaptation.settings import AdaptSettings
from kgwatch.evaluation.simulation.shifts import replay

MANUAL = Path(__file__).parents[2] / "docs" / "adaptation.md"


@pytest.fixture(autouse=True)
def in_a_workspace(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))


def test_the_manuals_own_rule_runs_in_a_simulation(shipped, tmp_path):
    (tmp_path / "my_rule.py").write_text(
        re.search("```python\n(.*?)```", MANUAL.read_text(), re.S)[1]
    )
    box = shipped.anew(replace(shipped.setup, adapt=AdaptSettings(rule="my_rule:Drift")))
    steps = list(replay(box, ["Explosion"] * 3, 0.5))
    assert {change.kind for change in steps[-1].changes} == {"altered"}
    assert steps[-1].adapted_auc > steps[-1].static_auc


@pytest.mark.parametrize(
    ("name", "cause"),
    [("absent:Rule", "No module named"), ("json:Absent", "no attribute"), ("json:loads", "update")],
)
def test_a_wrong_rule_is_refused_with_its_cause(name, cause):
    with pytest.raises(ValueError, match=cause):
        AdaptSettings(rule=name)
