"""A bundle's missed incidents and false events, worst first, as a page and as a plot."""

import base64
import html
from collections.abc import Sequence
from itertools import chain, zip_longest
from pathlib import Path

import numpy as np

from kgwatch.evaluation.events import Incident
from kgwatch.evaluation.panels import GUIDE, panels_in
from kgwatch.evaluation.per_video import Mistake, VideoResult, worst_first
from kgwatch.evaluation.thumbnails import picture_at
from kgwatch.files import atomic_write
from kgwatch.inference.bundle import Bundle
from kgwatch.progress import progress

SHOWN = 40
"""Of each kind of mistake."""
_PLOTTED = 12
_CURVE_WIDTH, _CURVE_HEIGHT = 400, 100
# One file that fetches nothing, so that MLflow can show it and it can be sent by itself.
_HEAD = """<!DOCTYPE html><html lang="en"><meta charset="utf-8">
<meta name="viewport" content="width=device-width">
<meta http-equiv="Content-Security-Policy"
  content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<style>
body { font: 15px/1.4 sans-serif; margin: 1.5em auto; padding: 0 1em; max-width: 72em;
  color: #1c2430; background: #fff }
article { display: flex; flex-wrap: wrap; gap: .5em 1.2em; padding: .8em 0;
  border-top: 1px solid #d5dae2 }
article img { width: 200px; height: 150px; object-fit: contain; background: #111 }
article div { flex: 1 1 16em; overflow-wrap: anywhere }
h3, article p { margin: 0 0 .3em; font-size: 1em }
figure { margin: 0; flex: 0 1 20em }
figcaption { display: flex; justify-content: space-between }
small, figcaption { color: #566070; font-size: .85em }
svg { width: 100%; height: 120px; background: #f3f5f8 }
svg * { vector-effect: non-scaling-stroke }
.score { fill: none; stroke: #1f5fa8; stroke-width: 2 }
.threshold { stroke: #1c2430; stroke-dasharray: 4 4 }
.peak { stroke: #b06d00; stroke-width: 2 }
.incident { fill: #c23b3b; opacity: .16 }
</style>"""


def write_mistakes(results: Sequence[VideoResult], bundle: Bundle, data: str, path: Path) -> None:
    false, missed, other = worst_first(results)
    incidents = sum(len(result.found.incidents) for result in results)
    title = html.escape(f"Mistakes of bundle {bundle.id} on {data}")
    parts = [
        f"{_HEAD}<title>{title}</title><h1>{title}</h1>",
        f"<p>In {len(results)} test videos it missed {len(missed)} of {incidents} incidents, and "
        f"its false events came to {len(false)}. Each curve is the score from 0 to 1. The dashed "
        "line is the threshold, the shade a labelled incident, and the upright line the moment of "
        "the picture. A mistake near the top may be a wrong label.</p>",
    ]
    sections = {"False events": false, "Missed incidents": missed}
    sections |= {"Events outside the labelled incidents": other} if other else {}
    for heading, mistakes in sections.items():
        shown = f"the worst {SHOWN} of " * (len(mistakes) > SHOWN)
        parts.append(f"<h2>{heading} ({shown}{len(mistakes)})</h2>")
        parts += [_article(one, bundle) for one in progress(mistakes[:SHOWN], "mistakes pictured")]
    with atomic_write(path) as scratch:
        scratch.write_text("\n".join(parts), "utf-8", "backslashreplace")


def plot_scores(results: Sequence[VideoResult], path: Path) -> None:
    """The videos with the worst mistakes, and then those that were nearest to one."""
    in_turns = filter(None, chain.from_iterable(zip_longest(*worst_first(results))))
    narrowest = sorted(results, key=lambda one: abs(one.scores.overall.max() - one.threshold))
    ranked = {one.example.video.name: one for one in chain((m.result for m in in_turns), narrowest)}
    shown = list(ranked.values())[:_PLOTTED]
    with panels_in(path, len(shown), columns=3, size=(3.8, 2.1)) as panels:
        for number, (axes, result) in enumerate(zip(panels, shown, strict=True), 1):
            video, sequence = result.example.video, result.example.sequence
            times, scores = np.r_[sequence.times, sequence.duration_s], result.scores.overall
            axes.step(times, np.r_[scores, scores[-1]], where="post")
            axes.axhline(result.threshold, **GUIDE)
            for incident in result.found.incidents:
                axes.axvspan(incident.start_s, incident.end_s, color="C3", alpha=0.12, linewidth=0)
            name = video.name if len(video.name) <= 40 else f"…{video.name[-39:]}"
            title = f"{number}. {video.label}, {result.outcome}\n{' '.join(name.split())}"
            axes.set(title=title, ylim=(-0.02, 1.02))
        panels[0].figure.supxlabel("seconds (dotted: the threshold; shaded: a labelled incident)")
        panels[0].figure.supylabel("overall score")


def _article(mistake: Mistake, bundle: Bundle) -> str:
    result, video = mistake.result, mistake.result.example.video
    mission, concepts = mistake.reason(bundle)
    peak = f"{mistake.score:.3f} at {_clock(mistake.time_s)}"
    period = " to ".join(dict.fromkeys(map(_clock, (mistake.span.start_s, mistake.span.end_s))))
    if isinstance(mistake.span, Incident):
        what = f"{video.label} at {period} raised no event. It peaked at {peak}"
        why = f"Nearest to an alert was {mission}"
    else:
        what = f"{video.label} video raised an event at {period}. It peaked at {peak}"
        why = f"It was taken for {mission}"
    lines = [
        f"{what}, against a threshold of {result.threshold:.3f}.",
        f"{why}: {' → '.join(concepts)}",
    ]
    jpeg = picture_at(video.path, mistake.time_s) if bundle.spec.is_video else None
    source = f"data:image/jpeg;base64,{base64.b64encode(jpeg or b'').decode()}"
    about = ", ".join(filter(None, [str(video.path), f"group {video.group}", video.site]))
    return (
        "<article>"
        + (f'<img src="{source}" alt="The moment of the peak">' if jpeg else "")
        + f"{_curve(mistake)}<div><h3>{html.escape(video.name)}</h3>"
        + "".join(f"<p>{html.escape(line)}</p>" for line in lines)
        + f"<small>{html.escape(about)}</small></div></article>"
    )


def _curve(mistake: Mistake) -> str:
    """Each column shows its highest score, so that a short peak in a long video stays visible."""
    result, sequence = mistake.result, mistake.result.example.sequence
    scale = _CURVE_WIDTH / sequence.duration_s
    columns, starts = np.unique((sequence.times * scale).astype(int), return_index=True)
    heights = _CURVE_HEIGHT * (1 - np.maximum.reduceat(result.scores.overall, starts))
    steps = "".join(f"H{x}V{y:.1f}" for x, y in zip(columns, heights, strict=True))
    level, at = _CURVE_HEIGHT * (1 - result.threshold), mistake.time_s * scale
    shades = (
        f'<path class="incident" d="M{start * scale:.1f} 0H{end * scale:.1f}V{_CURVE_HEIGHT}'
        f'H{start * scale:.1f}"/>'
        for start, end in ((one.start_s, one.end_s) for one in result.found.incidents)
    )
    return (
        f'<figure><svg viewBox="0 -3 {_CURVE_WIDTH} {_CURVE_HEIGHT + 6}" '
        f'preserveAspectRatio="none" role="img" aria-label="The score over time">{"".join(shades)}'
        f'<path class="threshold" d="M0 {level:.1f}H{_CURVE_WIDTH}"/>'
        f'<path class="peak" d="M{at:.1f} 0V{_CURVE_HEIGHT}"/>'
        f'<path class="score" d="M{columns[0]} {heights[0]:.1f}{steps}H{_CURVE_WIDTH}"/></svg>'
        f"<figcaption><span>{_clock(0)}</span><span>{_clock(sequence.duration_s)}</span>"
        "</figcaption></figure>"
    )


def _clock(seconds: float) -> str:
    minutes, rest = divmod(round(seconds, 1), 60)
    return f"{minutes:.0f}:{rest:04.1f}"
