"""Phrases as unit vectors in the encoder's joint space."""

import hashlib
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from tqdm import tqdm

from kgwatch.files import atomic_write

if TYPE_CHECKING:
    from kgwatch.training.encoders.towers import Towers

PROMPT = "cctv footage of {}."
DEFAULT_ENCODER = "google/siglip2-base-patch16-224"
SHIPPED = {
    DEFAULT_ENCODER: Path(__file__).with_name("siglip2_phrases.npz"),
    "microsoft/xclip-base-patch32": Path(__file__).with_name("xclip_phrases.npz"),
}
"""By encoder, the vectors for the lexicon and the bundled graphs: minutes of CPU."""
_BATCH = 16


class TextEncoder:
    """The text tower is loaded only for a phrase that is neither shipped nor in `cache`."""

    def __init__(self, name: str, checkpoint: Path | None, cache: Path) -> None:
        self.name = name
        self._checkpoint = checkpoint
        self._cache = cache

    def __reduce__(self) -> tuple[type, tuple]:
        return TextEncoder, (self.name, self._checkpoint, self._cache)

    @cached_property
    def towers(self) -> Towers:
        from kgwatch.training.encoders.towers import load_towers

        return load_towers(self.name, self._checkpoint)

    def __call__(self, phrases: Sequence[str]) -> np.ndarray:
        """(phrases, width) float32."""
        kept = self._cache / f"{self.identity()}.npz"
        learned = read_vectors(kept) if kept.exists() else {}
        shipped = read_vectors(SHIPPED[self.name]) if self.name in SHIPPED else {}
        if new := [p for p in dict.fromkeys(phrases) if p not in shipped and p not in learned]:
            learned |= zip(new, self.compute(new), strict=True)
            write_vectors(kept, learned)
        known = learned | shipped
        return np.array([known[phrase] for phrase in phrases], np.float32)

    def compute(self, phrases: Sequence[str]) -> np.ndarray:
        """Run the tower. Float16 is what is kept, so a phrase reads alike when new and cached."""
        prompts = [PROMPT.format(phrase) for phrase in phrases]
        starts = tqdm(range(0, len(prompts), _BATCH), "phrases", delay=3, leave=False, disable=None)
        batches = (self.towers.tokenize(prompts[start : start + _BATCH]) for start in starts)
        vectors = [self.towers.embed_tokens(batch).numpy() for batch in batches]
        return np.concatenate(vectors).astype(np.float16)

    def identity(self) -> str:
        """Local weights can be replaced under the same name."""
        local = [self._checkpoint] if self._checkpoint else sorted(Path(self.name).glob("*"))
        stamps = [(str(path.resolve()), path.stat().st_mtime_ns) for path in local if path.exists()]
        return hashlib.sha256(repr((self.name, PROMPT, stamps)).encode()).hexdigest()[:16]


def read_vectors(path: Path) -> dict[str, np.ndarray]:
    with np.load(path) as kept:
        return dict(zip(kept["phrases"].tolist(), kept["vectors"], strict=True))


def write_vectors(path: Path, vectors: dict[str, np.ndarray]) -> None:
    with atomic_write(path) as scratch:
        np.savez_compressed(scratch, phrases=list(vectors), vectors=list(vectors.values()))
