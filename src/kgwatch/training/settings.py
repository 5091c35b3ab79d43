"""The `train` section of params.yaml."""

from pydantic import BaseModel, ConfigDict, Field


class TrainSettings(BaseModel):
    """`None` stands for the method's own value. For `paper`, that is the published one."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    steps: int | None = Field(default=None, ge=1, le=1_000_000)
    learning_rate: float | None = Field(default=None, gt=0, le=1)
    weight_decay: float | None = Field(default=None, ge=0)
    batch: int = Field(default=128, ge=8, le=4096)
    """Videos a step for `grounded`, frames for `paper`."""
    false_alarm_share: float = Field(default=0.01, gt=0, lt=1)
    """The share of normal validation samples that score above the bundle's threshold."""
