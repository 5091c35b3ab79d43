"""The settings of one `kgwatch watch`."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from pydantic import ValidationError

from kgwatch.adaptation.settings import DAY_S, AdaptSettings
from kgwatch.errors import KgwatchError


@dataclass(frozen=True)
class WatchSettings:
    false_alerts_per_hour: float = 1.0
    timeout_s: float = 10.0
    keep_days: float = 30.0
    keep_mb: float = 1000.0
    day_seconds: float = DAY_S
    adapt: bool = True
    adaptation: AdaptSettings = field(default_factory=AdaptSettings)


def parse_adaptation(assignments: Sequence[str]) -> AdaptSettings:
    """Read `KEY=VALUE` texts as the `adapt` section of params.yaml."""
    try:
        return AdaptSettings.model_validate(dict(text.partition("=")[::2] for text in assignments))
    except ValidationError as error:
        fault, keys = error.errors()[0], ", ".join(AdaptSettings.model_fields)
        raise KgwatchError(f"--adapt {fault['loc'][0]}: {fault['msg']} (keys: {keys})") from None
