"""A search as one HTML file: timelines, and the ranked events with their footage and reasons."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from html import escape
from pathlib import Path

from kgwatch.data.problems import first_lines, some
from kgwatch.errors import KgwatchError
from kgwatch.files import keep_out_of_git
from kgwatch.page import Chart, clock, data_url, is_page_of, write_page
from kgwatch.progress import progress
from kgwatch.scan.footage import Footage, cut_footage
from kgwatch.scan.search import Event, Search, Timeline
from kgwatch.video.container import printable

NAME = "report.html"
CLIPS, THUMBNAILS, LISTED = 50, 200, 2000
"""How many of the highest events have a clip, have a picture, and are in the report at all."""
_COMMAND = "scan"
_UNFOLDED = 5
_STYLE = """h1 { font-size: 1.6em } h2 { font-size: 1.2em; margin-top: 1.5em }
article :is(img, video) { width: 320px; height: 240px; max-width: 100%; background: #111 }
@media (max-width: 40em) { article :is(img, video) { width: 100%; height: auto; max-height: 70vh } }
article:target { background: #fff6e0 }
section { margin-bottom: 1em } section p { margin: 0 } svg { display: block; height: 70px }
.event { fill: #c23b3b; stroke: #c23b3b; stroke-width: 6; opacity: .25 }
a .event:hover { opacity: .55 }
.notice { margin: 1em 0; padding: .1em 1em; background: #fff6e0; border-left: 4px solid #b06d00 }
summary { cursor: pointer; padding: .5em 0 }
"""


def reserve(folder: Path) -> Path:
    """Where the report will be. Call it first, so that a bad folder wastes no search."""
    path = folder / NAME
    if path.is_symlink() or (path.exists() and not (path.is_file() and is_page_of(path, _COMMAND))):
        raise KgwatchError(f"{path} is not the report of a scan: move it, or choose another --out")
    folder.mkdir(parents=True, exist_ok=True)
    keep_out_of_git(folder, [f"/{NAME}", "/.*.partial.html"])
    return path


def write_report(search: Search, folder: Path) -> Path:
    events = search.ranked()
    pictured = events[:THUMBNAILS]
    cuts = progress(cut_footage(search, pictured, CLIPS), "events pictured", len(pictured))
    footage = {one.rank: one for one in cuts}
    body = [
        f"<p>{summary(search)}.</p><p>{escape(_missions(events))}</p>",
        f"<small>Bundle {search.bundle.id} looked for {escape(', '.join(search.bundle.missions))}."
        "</small>",
        *_notices("Skipped", search.problems),
        *_notices("Warnings", search.warnings),
        *_timelines(search.timelines, events[:LISTED]),
        *_events(events, footage),
    ]
    write_page(path := reserve(folder), _COMMAND, "Scan of recordings", body, _STYLE)
    return path


def summary(search: Search) -> str:
    found = f"{_counted(len(search.events), 'event')} in {_counted(search.videos, 'video')}"
    return f"{found}, {clock(search.seconds)} of footage"


def _counted(count: int, thing: str) -> str:
    return f"{count:,} {thing}{'s' * (count != 1)}"


def _missions(events: Sequence[Event]) -> str:
    counts = Counter(event.mission for event in events).most_common()
    return " · ".join(f"{mission}: {count:,}" for mission, count in counts)


def _notices(heading: str, lines: Sequence[str]) -> Iterator[str]:
    if lines:
        items = "".join(f"<li>{escape(line)}</li>" for line in first_lines(lines, LISTED))
        yield (
            f'<details class="notice"{" open" * (len(lines) <= _UNFOLDED)}>'
            f"<summary>{heading} ({len(lines):,})</summary><ul>{items}</ul></details>"
        )


def _timelines(timelines: Sequence[Timeline], events: Sequence[Event]) -> Iterator[str]:
    if not timelines:
        return
    by_camera = defaultdict(list)
    for rank, event in enumerate(events):
        by_camera[id(event.recordings)].append((rank, event))
    sections = [_timeline(one, by_camera[id(one.recordings)]) for one in timelines]
    yield (
        "<h2>Timeline</h2><p><small>The highest peak comes first. The curve is the score from 0 to "
        "1, and the dashed line is the threshold. Choose a shaded event to go to it.</small></p>"
    )
    yield from sections[:_UNFOLDED]
    if rest := sections[_UNFOLDED:]:
        yield f"<details><summary>The next {len(rest)}</summary>{''.join(rest)}</details>"


def _timeline(timeline: Timeline, events: Sequence[tuple[int, Event]]) -> str:
    first, last = timeline.recordings[0], timeline.recordings[-1]
    name = printable(first.path)
    if first != last:
        name += f" to {printable(last.path.name)} ({len(timeline.recordings):,} videos)"
    chart, (times, scores, thresholds) = Chart(last.end_s), zip(*timeline.points, strict=True)
    shapes = [chart.curve("threshold", times, thresholds), chart.curve("score", times, scores)]
    shapes += [
        f'<a href="#event-{rank + 1}"><title>{_heading(rank, event)}</title>'
        f"{chart.band('event', event.start_s, event.end_s)}</a>"
        for rank, event in reversed(events)
    ]
    return (
        f"<section><p><bdi>{escape(name)}</bdi> <small>peak {timeline.peak_score:.3f}</small></p>"
        f"{chart.figure(shapes)}</section>"
    )


def _events(events: Sequence[Event], footage: dict[int, Footage]) -> Iterator[str]:
    yield "<h2>Events, highest peak first</h2>" if events else "<h2>No events</h2>"
    limits = {"have a clip": CLIPS, "have a picture": THUMBNAILS, "are listed here": LISTED}
    if met := [f"the first {most:,} {what}" for what, most in limits.items() if len(events) > most]:
        yield f"<p>Only {', '.join(met)}. The command printed them all.</p>"
    for rank, event in enumerate(events[:LISTED]):
        line = event.line()
        start, end, peak = (clock(line[key]) for key in ("start_s", "end_s", "peak_s"))
        later = f", going on in {some(line['continues_in'])}" if line["continues_in"] else ""
        yield (
            f'<article id="event-{rank + 1}">{_media(footage.get(rank))}'
            f"<div><h3>{_heading(rank, event)}</h3><p><bdi>{escape(line['video'])}</bdi></p>"
            f"<p>{start} to {end}{escape(later)}</p>"
            f"<p>Why: {escape(' → '.join(event.concepts))}</p>"
            f"<small>Peak score {event.peak_score:.4f} at {peak}, against a threshold of "
            f"{event.threshold:.4f}</small></div></article>"
        )


def _heading(rank: int, event: Event) -> str:
    return escape(f"{rank + 1}. {event.title}")


def _media(footage: Footage | None) -> str:
    if not footage:
        return ""
    picture = data_url("image/jpeg", footage.thumbnail)
    if not footage.clip:
        return f'<img src="{picture}" alt="The moment of the peak">'
    clip = data_url("video/mp4", footage.clip)
    return f'<video controls playsinline preload="none" poster="{picture}" src="{clip}"></video>'
