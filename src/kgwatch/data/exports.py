"""What the exports of labelling tools share: finding the videos, and joining marks into events."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from contextlib import closing
from dataclasses import replace
from pathlib import Path, PurePosixPath

from kgwatch.data.labels import is_normal
from kgwatch.data.listing import Entry, files_under, fold, name_of, named_as_video
from kgwatch.data.problems import some
from kgwatch.video.container import Container

type Span = tuple[float, float]


def find_video(written: str, root: Path, videos: Mapping[str, list[Path]]) -> Path:
    """The video of that file name. Of several, the one whose folders agree the furthest."""
    parts = [_key(part) for part in PurePosixPath(written.replace("\\", "/")).parts] or [""]
    found = videos.get(parts[-1], [])
    for depth in range(2, len(parts) + 1):
        nearer = [path for path in found if list(map(_key, path.parts[-depth:])) == parts[-depth:]]
        found = nearer or found
    if not found:
        raise ValueError(f"there is no video {written[:300]!r} under {root}")
    if len(found) > 1:
        raise ValueError(f"{written[:300]!r} may be any of {some(name_of(p, root) for p in found)}")
    return found[0]


def videos_by_file_name(root: Path) -> dict[str, list[Path]]:
    """An export holds no videos, so they are looked for in and below its folder."""
    videos = defaultdict(list)
    for path in files_under(root):
        if named_as_video(path):
            videos[_key(path.name)].append(path)
    return videos


def entries_of(video: Entry, marks: Iterable[tuple[str, Span]]) -> list[Entry]:
    """An entry for each event, or else `video` itself. Marks of a label that touch are joined."""
    events: dict[str, list[Span]] = defaultdict(list)
    for label, (start, end) in sorted(marks):
        if not 0 <= start < end < float("inf"):
            raise ValueError(f"a {label} event of {video.name} does not end after it starts")
        start, end, spans = round(start, 6), round(end, 6), events[label]
        if spans and start <= spans[-1][1]:
            spans[-1] = spans[-1][0], max(end, spans[-1][1])
        else:
            spans.append((start, end))
    return [
        replace(video, label=label, interval=span)
        for label, spans in events.items()
        if not is_normal(label)
        for span in spans
    ] or [video]


def frame_period_s(video: Path) -> float:
    with closing(Container(video)) as source:
        return source.period_s


def _key(name: str) -> str:
    """Uploading turns spaces into underscores, and drops other signs."""
    return re.sub(r"[^\w.-]", "", fold(name).replace(" ", "_"))
