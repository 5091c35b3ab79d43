"""The `adapt` section of params.yaml. A box uses the same settings."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

DAY_S = 86_400.0
Metric = Literal["euclidean", "cosine", "dot"]


class AdaptSettings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    window: int = Field(default=384, ge=16, le=2048)
    """The monitor's N: how many of the latest clips it looks at."""
    lag: int = Field(default=15, ge=1, le=365)
    """The monitor's t', in updates: how far back it looks."""
    period_s: float = Field(default=DAY_S, gt=0)
    """The time between updates."""
    metric: Metric = "euclidean"
    """How the words nearest to a concept are found."""

    @property
    def memory_s(self) -> float:
        return self.lag * self.period_s

    @property
    def past_s(self) -> float:
        """How long a box keeps a thinner sample of its footage, to compare the latest with."""
        return 6 * self.memory_s

    @property
    def max_segments(self) -> int:
        """What a box keeps of the last `lag` updates."""
        return 4 * self.window
