"""Reading the export "CVAT for video 1.1", of a task or a project. Each track is an event."""

import re
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from kgwatch.data.dataset import NORMAL
from kgwatch.data.exports import Span, entries_of, find_video, frame_period_s, videos_by_file_name
from kgwatch.data.listing import SPLIT_NAMES, Entry, Listing, name_of
from kgwatch.data.problems import some
from kgwatch.data.tables import MAX_MEGABYTES, read_bytes
from kgwatch.errors import KgwatchError

_IN_ARCHIVE = "annotations.xml"


def read_cvat(export: Path, root: Path) -> Listing:
    document, listing, videos = _parse(export), Listing(), videos_by_file_name(root)
    tasks = document.findall("meta/task") or document.findall("meta/project/tasks/task")
    if not tasks or document.find("image") is not None:
        raise KgwatchError(
            f"{export} is not a task or a project in the format 'CVAT for video 1.1'. "
            "(A job's export does not name its video.)"
        )
    tracks = defaultdict(list)
    for track in document.iterfind("track"):
        tracks[track.get("task_id", tasks[0].findtext("id"))].append(track)
    unmarked, offsets = [], defaultdict[str, int](int)
    for task in tasks:
        origin = f"{export.name} task {task.findtext('id')}"
        subset = task.findtext("subset") or ""
        try:
            # A project numbers its frames on from one task of a subset to the next.
            step, offset = _step(task), offsets[subset]
            offsets[subset] += _number(task, "start_frame") + step * _number(task, "size")
            source = task.findtext("source") or document.findtext("meta/source")
            path = find_video(source or task.findtext("name") or "", root, videos)
            split = SPLIT_NAMES.get(subset.casefold())
            marks = list(_marks(tracks[task.findtext("id")], offset, step, frame_period_s(path)))
            video = Entry(origin, name_of(path, root), path, NORMAL, split)
            listing.entries += entries_of(video, marks)
            unmarked += [] if marks else [video.name]
        except (ValueError, KgwatchError) as error:
            listing.problems.append(f"{origin}: {error}")
    if unmarked:
        listing.notes.append(f"{export.name}: videos with no track are {NORMAL}: {some(unmarked)}")
    return listing


def _marks(
    tracks: list[Element], offset: int, step: int, period_s: float
) -> Iterator[tuple[str, Span]]:
    """Frames count from 0. A shape holds until the next of its track, and `outside` ends it."""
    for track in tracks:
        frames = [int(shape.get("frame", "")) - offset for shape in track]
        ends = [*frames[1:], *(frame + step for frame in frames[-1:])]
        for shape, frame, end in zip(track, frames, ends, strict=True):
            if shape.get("outside") != "1" and end != frame:
                yield track.get("label", NORMAL), (frame * period_s, end * period_s)


def _step(task: Element) -> int:
    step = re.search(r"step\s*=\s*([1-9]\d*)", task.findtext("frame_filter") or "")
    return int(step[1]) if step else 1


def _number(task: Element, name: str) -> int:
    return int(task.findtext(name) or 0)


def _parse(export: Path) -> Element:
    try:
        if export.suffix.casefold() == ".zip":
            with zipfile.ZipFile(export) as archive:
                if archive.getinfo(_IN_ARCHIVE).file_size > MAX_MEGABYTES * 10**6:
                    raise KgwatchError(f"{export} is over the limit of {MAX_MEGABYTES} MB")
                return ElementTree.fromstring(archive.read(_IN_ARCHIVE))
        return ElementTree.fromstring(read_bytes(export))
    except (ElementTree.ParseError, zipfile.BadZipFile, zlib.error, LookupError) as error:
        raise KgwatchError(f"{export} is not an export of CVAT: {error}") from None
