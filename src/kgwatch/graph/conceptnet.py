"""Candidate concepts from a local ConceptNet 5 assertions file."""

import gzip
import hashlib
import json
import re
import sqlite3
import zlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path

from tqdm import tqdm

from kgwatch.errors import KgwatchError
from kgwatch.files import atomic_write

CANDIDATES = 30
_PER_TERM = 10
# Relations about the world. The others are about words (FormOf) or opposites (Antonym).
_RELATIONS = (
    "AtLocation|CapableOf|Causes|HasA|HasFirstSubevent|HasLastSubevent|HasPrerequisite|"
    "HasSubevent|IsA|MannerOf|MotivatedByGoal|PartOf|ReceivesAction|RelatedTo|UsedFor"
)
# Tab-separated: assertion, relation, start, end, JSON. A node is /c/language/term[/sense].
_ENGLISH_NODE = r"/c/en/([^/\t]+)[^\t]*"
_ASSERTION = re.compile(rf"[^\t]*\t/r/(?:{_RELATIONS})\t{_ENGLISH_NODE}\t{_ENGLISH_NODE}\t(.*)")
_FILLERS = frozenset({"the", "and", "with", "from", "into", "onto", "for", "someone", "something"})


class ConceptNet:
    """The full file has tens of millions of lines, so it is read once, into an index."""

    def __init__(self, assertions: Path, cache: Path) -> None:
        try:
            status = assertions.stat()
            identity = f"{assertions.resolve()} {status.st_size} {status.st_mtime_ns}"
            self._index = cache / f"conceptnet-{hashlib.sha256(identity.encode()).hexdigest()}.db"
            if not self._index.exists():
                _build_index(assertions, self._index)
        except (OSError, EOFError, UnicodeError, zlib.error, sqlite3.Error) as error:
            raise KgwatchError(f"cannot index the ConceptNet file {assertions}: {error}") from error

    def related(self, phrases: Sequence[str]) -> list[str]:
        """The terms most strongly tied to `phrases` or to their words, strongest first."""
        terms = {term for phrase in phrases for term in _terms(phrase)}
        strength: dict[str, float] = defaultdict(float)
        with closing(sqlite3.connect(self._index)) as index:
            for term in sorted(terms):
                for other, weight in index.execute(
                    "SELECT other, sum(weight) AS total FROM ties WHERE term = ? "
                    "GROUP BY other ORDER BY total DESC, other LIMIT ?",
                    (term, _PER_TERM),
                ):
                    strength[other] += weight
        ranked = sorted(strength.keys() - terms, key=lambda other: (-strength[other], other))
        return [other.replace("_", " ") for other in ranked[:CANDIDATES]]


def _terms(phrase: str) -> list[str]:
    words = re.findall(r"[\w']+", phrase.lower())
    return ["_".join(words), *(word for word in words if len(word) > 2 and word not in _FILLERS)]


def _build_index(assertions: Path, path: Path) -> None:
    with atomic_write(path) as scratch, closing(sqlite3.connect(scratch)) as index, index:
        index.execute("CREATE TABLE ties (term TEXT, other TEXT, weight REAL)")
        if index.executemany("INSERT INTO ties VALUES (?, ?, ?)", _ties(assertions)).rowcount < 1:
            raise KgwatchError(
                f"{assertions} holds no English assertions in ConceptNet 5's format: "
                "five tab-separated columns, as in conceptnet-assertions-5.7.0.csv.gz"
            )
        index.execute("CREATE INDEX by_term ON ties (term)")


def _ties(assertions: Path) -> Iterator[tuple[str, str, float]]:
    opener = gzip.open if assertions.suffix.lower() == ".gz" else open
    with opener(assertions, "rt", encoding="utf-8") as file:
        lines = tqdm(file, "Indexing ConceptNet", unit=" lines", unit_scale=True, delay=2)
        for number, line in enumerate(lines, start=1):
            if match := _ASSERTION.match(line):
                start, end, details = match.groups()
                try:
                    weight = float(json.loads(details)["weight"])
                except (ValueError, KeyError, TypeError) as error:
                    raise KgwatchError(
                        f"{assertions}: line {number} does not end in JSON with a weight"
                    ) from error
                if weight > 0:
                    yield start, end, weight
                    yield end, start, weight
