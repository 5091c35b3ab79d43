"""The parameters and bodies that the JSON API takes. docs/console.md describes them."""

from collections.abc import Iterable
from datetime import UTC, datetime
from typing import Annotated, Literal, Self, get_origin

from flask import abort, request
from pydantic import AfterValidator, AwareDatetime, BaseModel, ConfigDict, Field

from kgwatch.data.dataset import NORMAL
from kgwatch.data.labels import label_key
from kgwatch.data.tables import tidy
from kgwatch.edge.store.events import EventKind
from kgwatch.graph.concepts import name_fault


def _in_utc(moment: datetime) -> datetime:
    if not 1 < moment.year < 9999:
        raise ValueError("the year is out of range")
    return moment.astimezone(UTC)


type Number = Annotated[int, Field(ge=0, lt=2**63)]
type Time = Annotated[AwareDatetime, AfterValidator(_in_utc)]


class Parameters(BaseModel):
    model_config = ConfigDict(extra="forbid")

    @classmethod
    def from_query(cls) -> Self:
        """A parameter that is a list may be repeated."""
        lists = [n for n, field in cls.model_fields.items() if get_origin(field.annotation) is list]
        given = request.args.lists()
        return cls.model_validate({n: values if n in lists else values[-1] for n, values in given})

    @classmethod
    def from_body(cls) -> Self:
        """A form, which any site could post, is refused by its type."""
        if not request.is_json:
            abort(415, "The body must be JSON, with Content-Type: application/json.")
        return cls.model_validate_json(request.get_data(), strict=True)


class EventQuery(Parameters):
    kind: list[EventKind] = ["alert"]
    camera: list[str] = []
    mission: list[str] = []
    verdict: list[Literal["unreviewed", "confirmed", "dismissed"]] = []
    since: Time | None = None
    until: Time | None = None
    after: Number | None = None
    before: Number | None = None
    limit: int = Field(default=50, ge=1, le=500)


class SummaryQuery(Parameters):
    after: Number = 0


class Verdict(Parameters):
    verdict: bool | None
    mission: str | None = None


class Receipt(Parameters):
    box: str
    counter: Number


class CameraQuery(Parameters):
    camera: str
    time: Time | None = None


class MissedIncident(Parameters):
    camera: str
    mission: str
    start: Time
    end: Time


class VersionChoice(Parameters):
    version: Number


def spell_mission(typed: str, known: Iterable[str]) -> str:
    """The known mission that is meant, whatever the letter case and spacing, or a new name."""
    name = " ".join(tidy(typed).split())
    key = label_key(name)
    if found := next((mission for mission in known if label_key(mission) == key), None):
        return found
    if key == label_key(NORMAL):
        abort(400, f"{NORMAL} is not a mission. Dismiss the event instead.")
    if fault := name_fault(name):
        abort(400, f"The mission's name {fault}.")
    # It becomes a label in a manifest, where a spreadsheet would run `=...` as a formula.
    if not name[0].isalnum() or not name.isprintable():
        abort(400, "The mission's name must start with a letter or a digit, and be printable.")
    return name
