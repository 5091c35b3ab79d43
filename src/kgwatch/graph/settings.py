"""Where graphs come from, and their shape."""

from pathlib import Path
from typing import Self

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    HttpUrl,
    ValidationError,
    field_validator,
    model_validator,
)

from kgwatch.graph.concepts import MAX_DEPTH, MAX_WIDTH

KEY_VARIABLE = "KGWATCH_LLM_KEY"


class GraphSettings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, hide_input_in_errors=True)

    folder: Path | None = None
    """The user's own graph files. They take precedence over every other source."""
    endpoint: str | None = None
    """The base URL of an OpenAI-compatible API. Without one, generation is offline."""
    model: str | None = None
    depth: int = Field(default=3, ge=1, le=MAX_DEPTH)
    width: int = Field(default=6, ge=1, le=MAX_WIDTH)
    """The most concepts in one level of a generated graph."""
    corrections: int = Field(default=3, ge=0, le=10)
    """How often the LLM is asked to mend a level, or to answer again, before giving up."""
    timeout_s: float = Field(default=120, gt=0, le=3600)
    conceptnet: Path | None = None
    """A ConceptNet 5 assertions file, which supplies candidate concepts to the LLM."""

    @field_validator("endpoint")
    @classmethod
    def _plain_url(cls, endpoint: str | None) -> str | None:
        if not endpoint:
            return None
        if "@" in endpoint or "?" in endpoint:
            raise ValueError(f"must hold no credentials and no query; put a key in {KEY_VARIABLE}")
        try:
            return str(HttpUrl(endpoint)).rstrip("/")
        except ValidationError:
            raise ValueError("must be a URL such as http://localhost:8080/v1") from None

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if bool(self.endpoint) != bool(self.model):
            raise ValueError("set both endpoint and model to use an LLM, or neither")
        if self.conceptnet and not self.endpoint:
            raise ValueError("conceptnet supplies candidates to an LLM, so it needs an endpoint")
        return self
