"""params.yaml: what it may hold, and changing it without losing its comments."""

import datetime
import difflib
import io
import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator, model_validator
from ruamel.yaml import YAML, YAMLError

from kgwatch.adaptation.settings import AdaptSettings
from kgwatch.errors import KgwatchError
from kgwatch.graph.settings import GraphSettings
from kgwatch.inference.normalizer import Method
from kgwatch.pipeline.paths import PARAMS
from kgwatch.training.settings import TrainSettings

TEMPLATE = Path(__file__).with_name("params.yaml")
MAX_BYTES = 100_000


class SimulateSettings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True)

    shifts: tuple[tuple[str, str], ...] | None = None
    anomaly_share: float = Field(default=0.5, gt=0, lt=1)
    verdicts_per_day: int = Field(default=0, ge=0, le=100)
    repeats: int = Field(default=1, ge=1, le=100)


class Params(BaseModel):
    """The top level has no defaults of its own: the template supplies them."""

    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True)

    data: tuple[Path, ...] | None = Field(min_length=1)
    missions: tuple[str, ...] | None = Field(min_length=1)
    method: Method
    encoder: str = Field(min_length=1)
    checkpoint: Path | None
    seed: int = Field(ge=0, lt=2**31)
    graph: GraphSettings
    train: TrainSettings
    adapt: AdaptSettings
    simulate: SimulateSettings
    cluster: str | None

    @field_validator("graph", "train", "adapt", "simulate", mode="before")
    @classmethod
    def _empty_section(cls, section: object) -> object:
        return {} if section is None else section

    @field_validator("data", mode="before")
    @classmethod
    def _sources(cls, data: object) -> object:
        return (
            data
            if data is None
            else list(map(_at_home, data if isinstance(data, list) else [data]))
        )

    @field_validator("checkpoint", mode="before")
    @classmethod
    def _home(cls, path: object) -> object:
        return _at_home(path)

    @model_validator(mode="after")
    def _checkpoint_belongs_to_imagebind(self) -> Self:
        if (self.encoder == "imagebind") != bool(self.checkpoint):
            raise ValueError("`encoder: imagebind` and `checkpoint` go together")
        return self

    def flat(self, *keys: str) -> dict[str, Any]:
        """The values under these top-level keys, defaults included, by dotted name."""
        return dict(_leaves(self.model_dump(mode="json", include=set(keys))))


def parse_setting(setting: str) -> tuple[str, Any]:
    """`KEY=VALUE` from the command line. The value is YAML, as it would be in the file."""
    key, equals, value = setting.partition("=")
    if not equals:
        raise KgwatchError(f"--set takes KEY=VALUE, such as seed=1, not {setting!r}")
    return key.strip(), _parse(value, f"the value of {key}")


def read_params(changes: Mapping[str, Any]) -> tuple[Params, str | None]:
    """The file's values after `changes`, and the text that it must now hold if that differs.

    Top-level keys that the file lacks are added too, since DVC only watches keys that exist.
    """
    if PARAMS.stat().st_size > MAX_BYTES:
        raise KgwatchError(f"{PARAMS} may have at most {MAX_BYTES:,} bytes")
    document = _parse(PARAMS.read_bytes(), str(PARAMS)) or {}
    if not isinstance(document, dict):
        raise KgwatchError(f"{PARAMS} must hold `key: value` lines")
    before = _dump(document)
    for key, value in _parse(TEMPLATE.read_bytes(), "the template").items():
        document.setdefault(key, value)
    for key, value in changes.items():
        _assign(document, key, value)
    try:
        params = Params.model_validate(document)
    except ValidationError as error:
        raise KgwatchError("\n".join(map(_explain, error.errors()))) from None
    after = _dump(document)
    return params, None if after == before else after


def default_params() -> Params:
    return Params.model_validate(_parse(TEMPLATE.read_bytes(), "the template"))


def _at_home(path: object) -> object:
    """As in a shell, `~videos` stays as it is if there is no such user."""
    return os.path.expanduser(path) if isinstance(path, str) else path  # noqa: PTH111


def _assign(document: dict[str, Any], key: str, value: Any) -> None:
    if key not in _names(Params):
        raise KgwatchError(_unknown(key))
    *sections, name = key.split(".")
    for section in sections:
        if not isinstance(document.get(section), dict):
            document[section] = {}
        document = document[section]
    document[name] = value


def _names(model: type[BaseModel]) -> list[str]:
    names = []
    for name, field in model.model_fields.items():
        names.append(name)
        if isinstance(field.annotation, type) and issubclass(field.annotation, BaseModel):
            names += [f"{name}.{inner}" for inner in _names(field.annotation)]
    return names


def _unknown(key: str) -> str:
    def likeness(name: str) -> float:
        """A key in the wrong section is as near as a misspelt one."""
        whole, last = (
            difflib.SequenceMatcher(None, typed.lower(), valid).ratio()
            for typed, valid in ((key, name), (key.split(".")[-1], name.split(".")[-1]))
        )
        return whole + 2 * last

    if key in _names(Params):
        return f"in {PARAMS}, write {key} as an indented key under its section"
    return f"there is no parameter {key!r}; the nearest is {max(_names(Params), key=likeness)!r}"


def _explain(error: Mapping[str, Any]) -> str:
    key = ".".join(map(str, error["loc"]))
    if error["type"] == "extra_forbidden":
        return _unknown(key)
    if error["type"] in ("path_type", "string_type") and isinstance(
        error["input"], datetime.date | int | float
    ):
        key = ".".join(part for part in error["loc"] if isinstance(part, str))
        return f"parameter {key}: YAML reads {error['input']} as a date or number; put it in quotes"
    message = (
        error["msg"].removeprefix("Value error, ").replace("valid tuple", "list, as in [a, b]")
    )
    return f"parameter {key}: {message}" if key else message


def _leaves(values: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in values.items():
        if isinstance(value, dict):
            yield from _leaves(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value


def _parse(text: str | bytes, source: str) -> Any:
    """ruamel is also DVC's parser, so both read the same values."""
    try:
        document = YAML().load(text)
        _require_plain_keys(document)
        return document
    except (YAMLError, TypeError, ValueError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        where = f", line {mark.line + 1}" if mark else ""
        problem = getattr(error, "problem", None) or error
        raise KgwatchError(f"{source} is not valid YAML{where}: {problem}") from None


def _require_plain_keys(document: object, depth: int = 2) -> None:
    for key, value in document.items() if isinstance(document, dict) and depth else ():
        if isinstance(key, tuple | Mapping):
            raise ValueError(
                "a key is in brackets; write `name: value`, with any list on the right"
            )
        _require_plain_keys(value, depth - 1)


def _dump(document: dict[str, Any]) -> str:
    yaml, text = YAML(), io.StringIO()
    yaml.width = 1000
    yaml.representer.add_representer(
        type(None), lambda dumper, _: dumper.represent_scalar("tag:yaml.org,2002:null", "null")
    )
    yaml.dump(document, text)
    return text.getvalue()
