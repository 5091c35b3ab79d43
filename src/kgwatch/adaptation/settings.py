"""The `adapt` section of params.yaml. A box uses the same settings."""

import pkgutil
import sys
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, field_validator

DAY_S = 86_400.0
type Metric = Literal["euclidean", "cosine", "dot"]


class AdaptSettings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    window: int = Field(default=896, ge=16, le=2048)
    """The paper's N: how many moments a box keeps in `lag` updates."""
    lag: int = Field(default=14, ge=1, le=365)
    """The paper's t', in updates: how far back a trend may have begun."""
    period_s: float = Field(default=DAY_S, gt=0)
    """The time between updates."""
    error_rate: float = Field(default=0.01, ge=0.001, le=0.5)
    """The chance that one update finds a trend in footage that has not changed."""
    questions: int = Field(default=3, ge=0, le=100)
    """How many moments each update offers for review."""
    rule: str | None = Field(default=None, pattern=r"^[\w.]+:\w+$")
    """`module:Class` of an adaptation rule to use in place of the method's own."""
    learning_rate: float = Field(default=1e-3, gt=0, le=1)
    """For `paper` only, which does not publish its own."""
    patience: int = Field(default=6, ge=1, le=365)
    """For `paper` only: a node is replaced once its step has grown this many times in a row."""
    metric: Metric = "euclidean"
    """How the words nearest to a concept are found."""

    @field_validator("rule")
    @classmethod
    def _loads(cls, name: str | None) -> str | None:
        if name and not hasattr(load_rule(name), "update"):
            raise ValueError(f"{name} has no method update(graph_state, memory)")
        return name

    @property
    def recent_s(self) -> float:
        return self.lag * self.period_s

    @property
    def memory_s(self) -> float:
        """How long a box remembers: the recent updates, and as many before to compare them with."""
        return 2 * self.recent_s


def load_rule(name: str) -> type:
    """The class that `module:Class` names. The module is installed, or in the current folder."""
    if (here := str(Path.cwd())) not in sys.path:
        sys.path.append(here)
    try:
        return pkgutil.resolve_name(name)
    except (ImportError, AttributeError, SyntaxError) as error:
        raise ValueError(f"cannot load {name}: {error}") from None
