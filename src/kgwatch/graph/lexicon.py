"""The model-written phrases that name what a camera can see."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import yaml

type EmbedText = Callable[[Sequence[str]], np.ndarray]
"""From phrases to their unit vectors, a row for each."""


@dataclass(frozen=True)
class Phrase:
    text: str
    harmful: bool
    domain: str
    """streets, shops, homes, traffic, care or industry."""


@cache
def load_lexicon() -> tuple[Phrase, ...]:
    domains = yaml.safe_load(Path(__file__).with_name("lexicon.yaml").read_bytes())
    return tuple(
        Phrase(text, kind == "harmful", domain)
        for domain, kinds in domains.items()
        for kind, texts in kinds.items()
        for text in texts
    )
