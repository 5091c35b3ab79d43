"""The settings of one `kgwatch watch` that hold for all its cameras."""

from typing import Any

from pydantic import BaseModel, ConfigDict, Field

from kgwatch.adaptation.settings import AdaptSettings
from kgwatch.edge.site.limits import NUMBERS


class Section(BaseModel):
    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, arbitrary_types_allowed=True
    )


def number(key: str, optional: bool = False) -> Any:
    default, least, most, _ = NUMBERS[key]
    return Field(None if optional else default, ge=least, le=most, alias=key)


class WatchSettings(Section):
    false_alerts_per_hour: float = number("false_alerts_per_hour")
    threshold: float | None = number("threshold")
    timeout_s: float = number("timeout")
    keep_days: float = number("keep_days")
    keep_mb: float = number("keep_mb")
    keep_main_mb: float = number("keep_main_mb")
    day_seconds: float = number("day_seconds")
    adapt: bool = True
    adaptation: AdaptSettings = AdaptSettings()
