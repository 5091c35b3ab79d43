"""Reading Label Studio's JSON export of a video project."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any
from urllib.parse import parse_qs, unquote, urlsplit

from pydantic import BaseModel, Field, TypeAdapter, ValidationError

from kgwatch.data.dataset import NORMAL
from kgwatch.data.exports import Span, entries_of, find_video, videos_by_file_name
from kgwatch.data.labels import is_normal
from kgwatch.data.listing import Entry, Listing, name_of, named_as_video, split_named
from kgwatch.data.problems import some
from kgwatch.data.tables import read_text
from kgwatch.errors import KgwatchError

_DEFAULT_FPS = "24"
_UPLOADED = re.compile(r"/(?:data/)?upload/(?:\d+/)?[0-9a-f]{8}-(.+)")


class _Range(BaseModel):
    start: int
    end: int


class _Keyframe(BaseModel):
    frame: int = Field(gt=0)
    time: float
    enabled: bool


class _Value(BaseModel):
    """A region or a choice. Each kind of control fills other fields."""

    timelinelabels: list[str] = []
    ranges: list[_Range] = []
    labels: list[str] = []
    start: float | None = None
    end: float | None = None
    sequence: list[_Keyframe] = []
    duration: float = 0
    choices: list[str] = []


class _Result(BaseModel):
    value: _Value = _Value()


class _Annotation(BaseModel):
    result: list[_Result]
    was_cancelled: bool = False
    ground_truth: bool = False
    updated_at: str = ""


class _Task(BaseModel):
    id: int | None = None
    data: dict[str, Any]
    annotations: list[_Annotation] = []


def read_label_studio(export: Path, root: Path) -> Listing:
    listing, videos, unlabelled = Listing(), videos_by_file_name(root), []
    for number, task in enumerate(_parse(export), 1):
        origin = f"{export.name} task {task.id or number}"
        try:
            written = _video_of(task.data)
            if done := [one for one in task.annotations if not one.was_cancelled]:
                chosen = max(done, key=lambda one: (one.ground_truth, one.updated_at))
                path = find_video(written, root, videos)
                split, group, site = (
                    str(task.data.get(k) or "") for k in ("split", "group", "site")
                )
                name = name_of(path, root)
                video = Entry(origin, name, path, NORMAL, split_named(split), group, site)
                listing.entries += _entries(video, chosen, task.data, export)
            else:
                unlabelled.append(written)
        except ValueError as error:
            listing.problems.append(f"{origin}: {error}")
    if unlabelled:
        listing.notes.append(f"{export.name}: unlabelled videos are left out: {some(unlabelled)}")
    return listing


def _entries(
    video: Entry, annotation: _Annotation, data: Mapping[str, Any], export: Path
) -> list[Entry]:
    """The annotation's events. With none, a choice labels the whole video."""
    values = [result.value for result in annotation.result]
    fps = _fps(data, export) if any(value.ranges for value in values) else 0
    entries = entries_of(video, [mark for value in values for mark in _marks(value, fps)])
    choices = [choice for value in values for choice in value.choices if not is_normal(choice)]
    if entries == [video] and choices:
        return [replace(video, label=choice) for choice in choices]
    return entries


def _marks(value: _Value, fps: float) -> Iterator[tuple[str, Span]]:
    """Frames count from 1, and a range includes its last."""
    spans = [((span.start - 1) / fps, span.end / fps) for span in value.ranges]
    if value.start is not None and value.end is not None:
        spans.append((value.start, value.end))
    ends = [*(key.time for key in value.sequence[1:]), value.duration]
    for key, end in zip(value.sequence, ends, strict=False):
        start = key.time - key.time / key.frame
        spans.append((start, max(end, key.time) if key.enabled else key.time))
    labels = value.timelinelabels + value.labels
    if spans and not labels:
        raise ValueError("a region has no label")
    return ((label, span) for label in labels for span in spans)


def _fps(data: Mapping[str, Any], export: Path) -> float:
    """Timeline frames are counted at the project's frameRate, whatever the video's own rate."""
    interface, rate = export.with_suffix(".xml"), "$fps"
    if interface.is_file() and (tag := re.search(r"(?i)<video\s[^>]*", read_text(interface))):
        stated = re.search(r"""(?i)framerate\s*=\s*["']([^"']*)""", tag[0])
        rate = stated[1] if stated else _DEFAULT_FPS
    rate = str(data.get(rate[1:], "")) if rate.startswith("$") else rate
    if not re.fullmatch(r"\d+(\.\d+)?", rate) or not float(rate):
        raise KgwatchError(
            f"{export} counts frames at the project's frameRate, which it does not state. Save the "
            f"code of the project's labeling interface as {interface}, or just its video tag, such "
            'as <Video frameRate="25"/>'
        )
    return max(float(rate), 1 / float(rate))  # Label Studio takes a rate under 1 for a period


def _video_of(data: Mapping[str, Any]) -> str:
    """The path in the task's URL. Nothing is fetched."""
    for text in (value for value in data.values() if isinstance(value, str)):
        url = urlsplit(text) if text.startswith("/") or "://" in text else None
        path = parse_qs(url.query).get("d", [unquote(url.path)])[0] if url else text
        if named_as_video(Path(path)):
            return uploaded[1] if (uploaded := _UPLOADED.fullmatch(path)) else path
    raise ValueError("its data names no video file")


def _parse(export: Path) -> list[_Task]:
    try:
        return TypeAdapter(list[_Task]).validate_json(read_text(export, max_lines=None))
    except ValidationError as error:
        fault = error.errors()[0]
        raise KgwatchError(
            f"{export} is not Label Studio's export in the format JSON (not JSON-MIN): "
            f"{fault['msg']} at /{'/'.join(map(str, fault['loc']))}"
        ) from None
