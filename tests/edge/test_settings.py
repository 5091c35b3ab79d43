import pytest

from kgwatch.edge.settings import parse_adaptation
from kgwatch.errors import KgwatchError


def test_tuned_monitor_settings_reach_the_box():
    settings = parse_adaptation(["window=128", "lag=7"])
    assert (settings.window, settings.lag) == (128, 7)


@pytest.mark.parametrize("text", ["windw=128", "window", "lag=0"])
def test_a_bad_setting_is_named(text):
    with pytest.raises(KgwatchError, match=f"--adapt {text.partition('=')[0]}"):
        parse_adaptation([text])
