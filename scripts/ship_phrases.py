"""Renew the shipped phrase vectors after an edit of the lexicon or of a bundled graph.

python -m scripts.ship_phrases
"""

import tempfile
from pathlib import Path

from kgwatch.graph import offline
from kgwatch.graph.lexicon import load_lexicon
from kgwatch.graph.storage import load_graph
from kgwatch.training.encoders.text import SHIPPED, TextEncoder, write_vectors


def bundled_phrases() -> list[str]:
    files = sorted(Path(offline.__file__).with_name("missions").glob("*.yaml"))
    concepts = [name for path in files for name in load_graph(path).concepts]
    return list(dict.fromkeys([*concepts, *(phrase.text for phrase in load_lexicon())]))


if __name__ == "__main__":
    phrases = bundled_phrases()
    for name, path in SHIPPED.items():
        with tempfile.TemporaryDirectory() as cache:
            vectors = TextEncoder(name, None, Path(cache))(phrases).astype("float16")
        write_vectors(path, dict(zip(phrases, vectors, strict=True)))
