"""What a site file may hold. The options of `watch` are checked by the same model."""

import re
import ssl
from collections.abc import Callable
from datetime import datetime
from pathlib import Path
from typing import Annotated, Any
from zoneinfo import ZoneInfo, available_timezones

import numpy as np
from pydantic import BeforeValidator, Field, PlainValidator, ValidationInfo, model_validator

from kgwatch.edge.addresses import Address, expand
from kgwatch.edge.delivery.settings import DeliverySettings, topic_prefix
from kgwatch.edge.ingest.sources import MAX_SOURCES, RTSP_SCHEMES, Source, check_name, parse_place
from kgwatch.edge.settings import Section, WatchSettings, number
from kgwatch.edge.site.hours import Hours
from kgwatch.edge.tls import Trust
from kgwatch.errors import KgwatchError
from kgwatch.inference.alerts import AlertSettings
from kgwatch.video.corrections import parse_aspect, parse_fps
from kgwatch.video.mask import Polygon, rectangle

MAX_POLYGONS, MAX_CORNERS = 32, 100


def _parsed(value: object, parse: Callable[[str], Any]) -> Any:
    if not isinstance(value, str):
        raise ValueError("must be one value, not a list or a section")
    try:
        return parse(value)
    except KgwatchError as error:
        raise ValueError(str(error)) from None


def _from_text(parse: Callable[[str], Any]) -> PlainValidator:
    return PlainValidator(lambda value: _parsed(value, parse))


def _path(value: object, info: ValidationInfo) -> Path:
    """An option is a `Path` already. A text is from the file, and relative to its folder."""
    if isinstance(value, Path):
        return value
    if not isinstance(value, str):
        raise ValueError("must be a path")
    return (info.context or Path()) / value


def _place(value: object, info: ValidationInfo) -> Path | Address:
    if isinstance(value, Path | Address):
        return value
    return _parsed(value, lambda text: parse_place(text, "the camera", info.context or Path()))


def _authorities(value: object, info: ValidationInfo) -> str:
    file = _path(value, info)
    try:
        text = file.read_text("ascii", "ignore")
        ssl.create_default_context().load_verify_locations(cadata=text or " ")
    except ssl.SSLError:
        raise ValueError(f"{file} holds no certificate in PEM form") from None
    except OSError as error:
        raise ValueError(f"cannot read {file}: {error.strerror}") from None
    return text


def _polygon(value: Any) -> Polygon:
    try:
        points = np.array(value, float)
        if points.shape == (4,) and (points[:2] < points[2:]).all():
            points = np.array(rectangle(*points))
        is_shape = points.shape[1:] == (2,) and 3 <= len(points) <= MAX_CORNERS
    except ValueError, TypeError:
        is_shape = False
    if not is_shape or not ((points >= 0) & (points <= 1)).all():
        raise ValueError(
            f"each must be [LEFT, TOP, RIGHT, BOTTOM], or a list of 3 to {MAX_CORNERS} corners "
            "[X, Y], in fractions of the picture from 0 to 1"
        )
    if np.linalg.matrix_rank(points - points[0], tol=1e-9) < 2:
        raise ValueError("its corners lie on one line")
    return tuple((x, y) for x, y in points.tolist())


def _fingerprint(text: str) -> str:
    digits = text.rpartition("=")[2].replace(":", "").strip().lower()
    if not re.fullmatch("[0-9a-f]{64}", digits):
        raise ValueError("must be the certificate's SHA-256: 64 hexadecimal digits")
    return digits


def _time_zone(name: str) -> ZoneInfo:
    if name not in available_timezones():
        raise ValueError("is not a time zone that this system knows, such as Europe/Berlin")
    return ZoneInfo(name)


def _broker(text: str) -> Address:
    address = Address.parse(text, ("mqtt", "mqtts"), "the MQTT broker")
    topic_prefix(address.parts.path)
    return address


def _main_stream(value: object) -> Address:
    return _parsed(value, lambda text: Address.parse(text, RTSP_SCHEMES, "the main stream"))


def _base_url(text: str) -> Address:
    address = Address.parse(text, ("http", "https"), "the console")
    if address.login or address.parts.query:
        raise ValueError("goes into every message, so it takes no login and no query")
    return address


_Path = Annotated[Path, PlainValidator(_path)]
_Polygons = Annotated[
    tuple[Annotated[Polygon, PlainValidator(_polygon)], ...], Field(max_length=MAX_POLYGONS)
]
_ONE_OR_MORE = BeforeValidator(lambda value: [value] if isinstance(value, str) else value)


class CameraSettings(Section):
    source: Annotated[Path | Address, PlainValidator(_place)]
    missions: Annotated[tuple[str, ...], _ONE_OR_MORE] = Field(default=(), min_length=1)
    """Empty for all of the bundle's."""
    sensitivity: dict[str, Annotated[float, Field(ge=0.01, le=100)]] = Field(default={})
    false_alerts_per_hour: float | None = number("false_alerts_per_hour", optional=True)
    threshold: float | None = number("threshold")
    hours: Annotated[tuple[Annotated[Hours, _from_text(Hours.parse)], ...], _ONE_OR_MORE] = Field(
        default=(), min_length=1
    )
    zones: _Polygons = ()
    masks: _Polygons = ()
    show_masked: bool = False
    fps: Annotated[float | None, _from_text(parse_fps)] = None
    aspect: Annotated[float | None, _from_text(parse_aspect)] = None
    fingerprint: Annotated[str, _from_text(_fingerprint)] = ""
    main_stream: Annotated[Address | None, PlainValidator(_main_stream)] = None

    @model_validator(mode="before")
    @classmethod
    def _source_alone(cls, value: object) -> object:
        return {"source": value} if isinstance(value, str) else value


class Site(WatchSettings):
    bundle: _Path
    state: _Path
    cameras: dict[str, CameraSettings] = Field(min_length=1, max_length=MAX_SOURCES)
    name: Annotated[str, _from_text(lambda text: check_name(expand(text, "it"), "it"))] = ""
    timezone: Annotated[ZoneInfo | None, _from_text(_time_zone)] = None
    seed_from: _Path | None = None
    listen: str | None = None
    allow_host: Annotated[tuple[str, ...], _ONE_OR_MORE] = ()
    url: Annotated[Address | None, _from_text(_base_url)] = None
    mqtt: Annotated[Address | None, _from_text(_broker)] = None
    mqtt_snapshots: bool = False
    home_assistant: bool = True
    discovery_prefix: Annotated[str, _from_text(topic_prefix)] = "homeassistant"
    webhook: Annotated[
        Address | None,
        _from_text(lambda text: Address.parse(text, ("http", "https"), "the webhook")),
    ] = None
    authorities: Annotated[str, PlainValidator(_authorities)] = Field(
        "", alias="ca_file", repr=False
    )

    def source(self, name: str) -> Source:
        camera = self.cameras[name]
        shared = ("masks", "zones", "show_masked", "fps", "aspect", "main_stream")
        trust = Trust(self.authorities, camera.fingerprint)
        return Source(name, camera.source, trust=trust, **{k: getattr(camera, k) for k in shared})

    @property
    def sources(self) -> list[Source]:
        return [self.source(name) for name in self.cameras]

    def is_on_duty(self, name: str, now: datetime) -> bool:
        """A file has no time of day."""
        hours = self.cameras[name].hours
        if not hours or not self.source(name).live:
            return True
        return any(now.astimezone(self.timezone) in span for span in hours)

    def alerts(self, name: str) -> AlertSettings:
        """A camera's own rate or threshold comes before either of the site's."""
        own = self.cameras[name]
        threshold = own.threshold or (None if own.false_alerts_per_hour else self.threshold)
        return AlertSettings(own.false_alerts_per_hour or self.false_alerts_per_hour, threshold)

    def delivery(self, host_name: str) -> DeliverySettings:
        return DeliverySettings(
            box=self.name or host_name,
            url=self.url.parts.geturl() if self.url else "",
            mqtt=self.mqtt,
            webhook=self.webhook,
            trust=Trust(self.authorities),
            discovery_prefix=self.discovery_prefix if self.home_assistant else None,
            snapshots_from=self.state if self.mqtt_snapshots else None,
        )
