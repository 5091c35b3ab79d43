"""From a site file and options to a plan that is checked whole, with each mistake at its line."""

import difflib
import ipaddress
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml
from pydantic import BaseModel, ValidationError

from kgwatch.adaptation.settings import AdaptSettings
from kgwatch.edge.ingest.sources import check_name, parse_sources
from kgwatch.edge.site.limits import flag_of
from kgwatch.edge.site.model import CameraSettings, Site
from kgwatch.edge.store.install import Seed
from kgwatch.edge.web.access import TOKEN_VARIABLE, Access
from kgwatch.errors import KgwatchError
from kgwatch.inference.bundle import Bundle
from kgwatch.inference.encoder import Encoder
from kgwatch.yaml_tree import fault_at, line_of, read_yaml

type Key = tuple[str | int, ...]

_FIXED_AT_START = ("state", "listen", "allow_host", "url", "day_seconds")
_CAMERA_OPTIONS = ("fps", "aspect", "fingerprint", "main_stream")
_SECTIONS: dict[tuple[int, str], type[BaseModel]] = {
    (2, "adaptation"): AdaptSettings,
    (3, "cameras"): CameraSettings,
}


@dataclass(frozen=True)
class Plan:
    """All that a box needs to start, or to change course."""

    site: Site
    bundle: Bundle
    encoder: Encoder
    access: Access
    seed: Seed | None


@dataclass
class Description:
    """A site as the user gave it, in texts. An option overrides the file's key of its name."""

    file: Path | None
    content: dict[str, Any] = field(default_factory=dict)
    lines: dict[Key, int] = field(default_factory=dict)

    @classmethod
    def read(cls, file: Path | None, options: Mapping[str, Any]) -> Description:
        described = cls(file)
        if file:
            described.content = read_yaml(file, "site", described._top)
        described._add_options(dict(options))
        return described

    def site(self) -> Site:
        try:
            site = Site.model_validate(self.content, context=self.file and self.file.parent)
        except ValidationError as error:
            # A misspelt key is the cause of the missing one.
            fault = min(error.errors(), key=lambda fault: fault["type"] == "missing")
            raise self.fault(fault["loc"], _in_words(fault)) from None
        for name, camera in site.cameras.items():
            if ("cameras", name) in self.lines:
                with self.at("cameras", name):
                    check_name(name, "it")
            if camera.hours and not site.timezone:
                text = "needs the site's timezone, such as `timezone: Europe/Berlin`"
                raise self.fault(("cameras", name, "hours"), text)
            if camera.main_stream and not site.source(name).live:
                raise self.fault(("cameras", name, "main_stream"), "a file has no main stream")
            if camera.main_stream and camera.masks and not camera.show_masked:
                text = (
                    "its clips are copied as they are, so they would show the masked areas. Set "
                    "those masks in the camera itself, or allow this with show_masked"
                )
                raise self.fault(("cameras", name, "main_stream"), text)
        return site

    def fault(self, key: Key, text: str) -> KgwatchError:
        # What was meant as a source can end up as a key, password and all.
        names = [
            "<a URL>" if re.search("[@/]", part) else part for part in key if isinstance(part, str)
        ]
        known = [key[:n] for n in range(1, len(key) + 1) if key[:n] in self.lines]
        if self.file and known:
            return KgwatchError(
                f"{self.file}: line {self.lines[known[-1]]}: {'.'.join(names)}: {text}"
            )
        if self.file and key[0] not in self.content:
            return KgwatchError(f"{self.file}: {names[0]}: {text}")
        if key[0] == "cameras":
            option = f"{flag_of(names[2])} of {names[1]}" if names[2:] else "a SOURCE or --config"
        else:
            option = " ".join([flag_of(names[0].replace("adaptation", "adapt")), *names[1:]])
        return KgwatchError(f"{option}: {text}")

    @contextmanager
    def at(self, *key: str) -> Iterator[None]:
        """Give an error the line of this key, if the file has it."""
        try:
            yield
        except KgwatchError as error:
            raise self.fault(key, str(error)) if key in self.lines else error from None

    def _top(self, root: yaml.Node | None) -> dict[str, Any]:
        if not isinstance(root, yaml.MappingNode):
            raise KgwatchError("line 1: a site file holds keys, such as bundle, state and cameras")
        return self._plain(root, ())

    def _plain(self, node: yaml.Node, key: Key) -> Any:
        self.lines.setdefault(key, line_of(node))
        if isinstance(node, yaml.ScalarNode):
            return node.value
        if isinstance(node, yaml.SequenceNode):
            return [self._plain(item, (*key, index)) for index, item in enumerate(node.value)]
        found = {}
        for name, value in node.value:
            if not isinstance(name, yaml.ScalarNode):
                raise fault_at(name, "a key must be plain text")
            if (inner := (*key, name.value)) in self.lines:
                raise fault_at(name, f"this key is already on line {self.lines[inner]}")
            self.lines[inner] = line_of(name)
            # A key with nothing after it says nothing.
            if value.value != "" or key == ("cameras",):
                found[name.value] = self._plain(value, inner)
        return found

    def _add_options(self, options: dict[str, Any]) -> None:
        sources = parse_sources(options.pop("sources", []), options.pop("mask", []))
        show_masked = options.pop("show_masked", False)
        cameras: dict[str, dict[str, Any]] = {
            s.name: {"source": s.place, "masks": s.masks, "show_masked": show_masked}
            for s in sources
        }
        for key in _CAMERA_OPTIONS:
            for text in options.pop(key, []):
                name, value = _named(text)
                if not cameras or (name and name not in cameras):
                    raise KgwatchError(
                        f"{flag_of(key)} is for the sources on the command line, by their NAME="
                    )
                if key == "main_stream" and not name and len(cameras) > 1:
                    raise KgwatchError("--main-stream must say whose it is, as NAME=URL")
                for chosen in [name] if name else cameras:
                    cameras[chosen][key] = value
        if cameras and "cameras" in self.content:
            raise self.fault(("cameras",), "with these, the command line may name no source")
        if cameras:
            options["cameras"] = cameras
        if assignments := options.pop("adaptation", None):
            options["adaptation"] = dict(text.partition("=")[::2] for text in assignments)
        self.content |= options
        self.lines = {
            key: line for key, line in self.lines.items() if key and key[0] not in options
        }


def _named(text: str) -> tuple[str, str]:
    """The two sides of `[NAME=]VALUE`. A URL's own equals signs do not count."""
    name = text.partition("://")[0].rpartition("=")[0]
    return name, text[len(name) :].removeprefix("=")


def _in_words(fault: Mapping[str, Any]) -> str:
    key = fault["loc"]
    if fault["type"] == "extra_forbidden":
        fields = _SECTIONS.get((len(key), key[0]), Site).model_fields
        known = [info.alias or name for name, info in fields.items()]
        if close := difflib.get_close_matches(key[-1], known, 1):
            return f"there is no such key. Did you mean {close[0]}?"
        return f"there is no such key (keys: {', '.join(known)})"
    return {
        "missing": "is required",
        "dict_type": "must hold `key: value` lines",
        "model_type": "must hold `key: value` lines",
        "tuple_type": "must be a list",
        "too_short": "must not be empty",
        "too_long": f"has more than {fault.get('ctx', {}).get('max_length')} entries",
    }.get(fault["type"]) or fault["msg"].removeprefix("Value error, ").replace(
        "Input should", "must"
    )


def make_plan(described: Description, running: Plan | None = None) -> Plan:
    """Check everything that can be checked without touching the state."""
    site = described.site()
    for key in _FIXED_AT_START:
        if running and getattr(site, key) != getattr(running.site, key):
            raise described.fault((key,), "changing it takes a restart")
    names = list(site.allow_host)
    if site.url and not _is_ip_address(site.url.host):
        names.append(site.url.host)
    with described.at("listen"):
        access = Access.parse(site.listen, os.environ.get(TOKEN_VARIABLE, ""), names)
    with described.at("bundle"):
        bundle = Bundle.open(site.bundle)
        if running and running.bundle.id == bundle.id:
            bundle = running.bundle
    _check_missions(described, site, bundle)
    with described.at("seed_from"):
        is_new_seed = not running or running.site.seed_from != site.seed_from
        seed = Seed.read(site.seed_from, bundle) if site.seed_from and is_new_seed else None
    if running and running.bundle.spec == bundle.spec:
        return Plan(site, bundle, running.encoder, access, seed)
    with described.at("bundle"):
        threads = min(os.process_cpu_count() or 1, 2 * len(site.cameras))  # Each costs memory.
        return Plan(site, bundle, bundle.encoder(threads), access, seed)


def _is_ip_address(host: str) -> bool:
    try:
        return bool(ipaddress.ip_address(host))
    except ValueError:
        return False


def _check_missions(described: Description, site: Site, bundle: Bundle) -> None:
    for name, camera in site.cameras.items():
        for key, known in (
            ("missions", bundle.missions),
            ("sensitivity", camera.missions or bundle.missions),
        ):
            for index, mission in enumerate(getattr(camera, key)):
                if mission not in known:
                    place = "cameras", name, key, index if key == "missions" else mission
                    raise described.fault(place, f"{mission!r} is not one of {', '.join(known)}")
