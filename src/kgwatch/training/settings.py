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
    false_alarm_share: float | None = Field(default=None, gt=0, lt=1)
    """If set, the bundle's threshold leaves this share of normal validation samples above it."""

    def with_defaults(self, steps: int, learning_rate: float, weight_decay: float) -> Resolved:
        own = {"steps": steps, "learning_rate": learning_rate, "weight_decay": weight_decay}
        return Resolved.model_validate(own | self.model_dump(exclude_none=True))


class Resolved(TrainSettings):
    """The values that a training really used."""

    steps: int = Field(ge=0)
    learning_rate: float
    weight_decay: float
