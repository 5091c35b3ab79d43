"""A bundle's missed incidents and false events, worst first, as a page and as a plot."""

import html
from collections.abc import Sequence
from itertools import chain, zip_longest
from pathlib import Path

import numpy as np

from kgwatch.evaluation.events import Incident
from kgwatch.evaluation.panels import GUIDE, panels_in
from kgwatch.evaluation.per_video import Mistake, VideoResult, worst_first
from kgwatch.inference.bundle import Bundle
from kgwatch.page import Chart, clock, data_url, write_page
from kgwatch.progress import progress
from kgwatch.video.excerpts import picture_at

SHOWN = 40
"""Of each kind of mistake."""
_PLOTTED = 12


def write_mistakes(results: Sequence[VideoResult], bundle: Bundle, data: str, path: Path) -> None:
    false, missed, other = worst_first(results)
    incidents = sum(len(result.found.incidents) for result in results)
    parts = [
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
    write_page(path, "evaluate", f"Mistakes of bundle {bundle.id} on {data}", parts)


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
    peak = f"{mistake.score:.3f} at {clock(mistake.time_s)}"
    period = " to ".join(dict.fromkeys(map(clock, (mistake.span.start_s, mistake.span.end_s))))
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
    image = f'<img src="{data_url("image/jpeg", jpeg)}" alt="The peak">' if jpeg else ""
    about = ", ".join(filter(None, [str(video.path), f"group {video.group}", video.site]))
    return (
        f"<article>{image}{_curve(mistake)}<div><h3>{html.escape(video.name)}</h3>"
        + "".join(f"<p>{html.escape(line)}</p>" for line in lines)
        + f"<small>{html.escape(about)}</small></div></article>"
    )


def _curve(mistake: Mistake) -> str:
    result, sequence = mistake.result, mistake.result.example.sequence
    chart = Chart(sequence.duration_s)
    return chart.figure(
        [
            *(chart.band("shade", one.start_s, one.end_s) for one in result.found.incidents),
            chart.curve("threshold", [0], [result.threshold]),
            chart.band("peak", mistake.time_s, mistake.time_s),
            chart.curve("score", sequence.times, result.scores.overall),
        ]
    )
