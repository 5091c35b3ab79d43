"""YAML that people type, read as a tree of texts that know their lines.

Names such as `no`, `007` and `16:9` stay the words they look like.
"""

from collections.abc import Callable
from pathlib import Path

import yaml
from yaml.reader import Reader

from kgwatch.errors import KgwatchError

MAX_FILE_BYTES = 1_000_000
_MAX_NESTING = 8


def read_yaml[Content](
    path: Path, kind: str, convert: Callable[[yaml.Node | None], Content]
) -> Content:
    """Every error names the file, those that `convert` raises included."""
    try:
        with path.open("rb") as file:
            return convert(_tree(file.read(MAX_FILE_BYTES + 1), kind))
    except OSError as error:
        raise KgwatchError(f"cannot read the {kind} {path}: {error.strerror}") from error
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise KgwatchError(f"{path}: line {line} is not valid YAML: {error.problem}") from error
    except (yaml.YAMLError, ValueError, OverflowError) as error:  # The last two: bad escapes.
        raise KgwatchError(f"{path}: not text that YAML allows; save it as UTF-8") from error
    except KgwatchError as error:
        raise KgwatchError(f"{path}: {error}") from error


def _tree(content: bytes, kind: str) -> yaml.Node | None:
    if len(content) > MAX_FILE_BYTES:
        raise KgwatchError(f"a {kind} file has at most {MAX_FILE_BYTES:,} bytes")
    text = Reader(content).prefix(len(content)).removesuffix("\0")
    text = text.replace("\N{NO-BREAK SPACE}", " ")  # Pasted from a page, it looks like a space.
    nesting = 0
    for event in yaml.parse(text, yaml.BaseLoader):
        nesting += isinstance(event, yaml.CollectionStartEvent)
        nesting -= isinstance(event, yaml.CollectionEndEvent)
        if nesting > _MAX_NESTING:
            raise fault_at(event, f"nested too deeply for a {kind}")
        if isinstance(event, yaml.AliasEvent):
            raise fault_at(event, f"aliases are not allowed; write out *{event.anchor}")
        if isinstance(event, yaml.ScalarEvent) and (event.anchor or event.tag):
            raise fault_at(event, "put a name that starts with & or ! in quotes")
    return yaml.compose(text, yaml.BaseLoader)


def line_of(place: yaml.Node | yaml.Event) -> int:
    return place.start_mark.line + 1 if place.start_mark else 1


def fault_at(place: yaml.Node | yaml.Event, message: str) -> KgwatchError:
    return KgwatchError(f"line {line_of(place)}: {message}")
