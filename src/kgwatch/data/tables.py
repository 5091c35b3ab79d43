"""Tables as people type them and spreadsheets save them."""

import csv
import io
import itertools
import re
import unicodedata
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path

from kgwatch.errors import KgwatchError

MAX_MEGABYTES = 64
MAX_LINES = 200_000
_HEADER_WITHIN = 50
_SEPARATORS = ",;\t|"
_FORMULA_START = re.compile(r"(?:^|(?<=[;\t\r\n]))(?=[ \"]*[-=+@])")


def read_bytes(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_MEGABYTES * 10**6 + 1)
    except OSError as error:
        raise KgwatchError(f"cannot read {path}: {error.strerror}") from None
    if len(content) > MAX_MEGABYTES * 10**6:
        raise KgwatchError(f"{path} is over the limit of {MAX_MEGABYTES} MB")
    return content


def read_text(path: Path, max_lines: int | None = MAX_LINES) -> str:
    from ftfy import guess_bytes  # the edge imports this module, and reads no tables

    text = "\0"
    with suppress(UnicodeError):
        text, _ = guess_bytes(read_bytes(path))
    if "\0" in text:
        raise KgwatchError(f"{path} is not text that can be read; save it as CSV in UTF-8")
    text = re.sub(r"\r\n?", "\n", text.removeprefix("\ufeff"))
    if max_lines and text.count("\n") > max_lines:
        raise KgwatchError(f"{path} is over the limit of {max_lines:,} lines")
    return text


def tidy(cell: str) -> str:
    """A cell without the spaces, visible or not, that typing and pasting leave round it."""
    return unicodedata.normalize("NFC", cell).strip().strip("\ufeff\u200b").strip()


def column_key(heading: str) -> str:
    """`Start (s)`, `start-s` and `START_S` are one column."""
    return "_".join(re.findall(r"[^\W_]+", heading.casefold()))


def read_table(
    path: Path, required: Collection[str]
) -> tuple[list[str], list[tuple[int, list[str]]]]:
    """The column keys, and the rows below them with their line numbers.

    The header is the first row that names the required columns, under any usual separator.
    """
    text = read_text(path)
    top = "\n".join(text.split("\n", _HEADER_WITHIN)[:_HEADER_WITHIN])
    for separator in _SEPARATORS:
        for start, line in enumerate(top.split("\n")):
            columns = [column_key(cell) for cell in line.split(separator)]
            if all(name in columns for name in required):
                (_, header), *rows = _rows(path, text, separator, start)
                return [column_key(cell) for cell in header], [r for r in rows if r[1] != header]
    first = next((line for line in top.split("\n") if line.strip()), "")
    raise KgwatchError(
        f"{path} needs a header row with the columns {' and '.join(required)}, "
        f"separated by commas, semicolons or tabs; it starts with {first[:80]!r}"
    )


def _rows(path: Path, text: str, separator: str, start: int) -> Iterator[tuple[int, list[str]]]:
    lines = itertools.islice(io.StringIO(text), start, None)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    line = start + 1
    try:
        for row in reader:
            cells = [tidy(cell) for cell in row]
            if any(cells):
                yield line, cells
            line = start + reader.line_num + 1
    except csv.Error as error:
        raise KgwatchError(
            f"{path} line {line}: a quote is unclosed or misplaced ({error})"
        ) from None


def spreadsheet_cell(value: str | float) -> str | float:
    """A spreadsheet would run text that starts like a formula; after a quote it stays text.

    Where the list separator is a semicolon or a tab, a new cell starts after each of those too.
    """
    return _FORMULA_START.sub("'", value) if isinstance(value, str) else value
