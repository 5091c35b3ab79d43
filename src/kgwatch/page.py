"""Parts of an HTML report that fetches nothing, so that the one file can be sent by itself."""

import base64
import html
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from kgwatch.files import atomic_write

CURVE_WIDTH, _HEIGHT = 400, 100
_HEAD = """<!DOCTYPE html><html lang="en"><meta charset="utf-8">
<meta name="generator" content="kgwatch {command}">
"""
_SETTINGS = """<meta name="viewport" content="width=device-width">
<meta http-equiv="Content-Security-Policy"
  content="default-src 'none'; img-src data:; media-src data:; style-src 'unsafe-inline'">
<style>
body { font: 15px/1.4 sans-serif; margin: 1.5em auto; padding: 0 1em; max-width: 72em;
  color: #1c2430; background: #fff; overflow-wrap: anywhere }
article { display: flex; flex-wrap: wrap; gap: .5em 1.2em; padding: .8em 0;
  border-top: 1px solid #d5dae2 }
article img { width: 200px; height: 150px; object-fit: contain; background: #111 }
article div { flex: 1 1 16em }
h3, article p { margin: 0 0 .3em; font-size: 1em }
figure { margin: 0; flex: 0 1 20em }
figcaption { display: flex; justify-content: space-between }
small, figcaption { color: #566070; font-size: .85em }
svg { width: 100%; height: 120px; background: #f3f5f8 }
svg * { vector-effect: non-scaling-stroke }
.score { fill: none; stroke: #1f5fa8; stroke-width: 2 }
.threshold { fill: none; stroke: #1c2430; stroke-dasharray: 4 4 }
.peak { stroke: #b06d00; stroke-width: 2 }
.shade { fill: #c23b3b; opacity: .16 }
"""


def write_page(path: Path, command: str, title: str, body: Iterable[str], style: str = "") -> None:
    """`command` is the one that wrote it. `title` is plain text, and `body` is HTML."""
    title = html.escape(title)
    with (
        atomic_write(path) as scratch,
        scratch.open("w", encoding="utf-8", errors="backslashreplace", newline="\n") as file,
    ):
        file.write(f"{_HEAD.format(command=command)}{_SETTINGS}{style}</style>")
        file.write(f"<title>{title}</title><h1>{title}</h1>\n")
        file.writelines(f"{part}\n" for part in body)


def is_page_of(path: Path, command: str) -> bool:
    head = _HEAD.format(command=command).encode()
    with path.open("rb") as file:
        return file.read(len(head)) == head


def data_url(kind: str, content: bytes) -> str:
    return f"data:{kind};base64,{base64.b64encode(content).decode()}"


def clock(seconds: float) -> str:
    minutes, rest = divmod(round(seconds, 1), 60)
    hours, minutes = divmod(int(minutes), 60)
    return f"{hours}:{minutes:02}:{rest:04.1f}" if hours else f"{minutes}:{rest:04.1f}"


class Chart:
    """Scores from 0 to 1 over the length of a recording, as SVG."""

    def __init__(self, duration_s: float) -> None:
        self._duration_s, self._scale = duration_s, CURVE_WIDTH / duration_s

    def curve(self, style: str, times: ArrayLike, scores: ArrayLike) -> str:
        """Each column shows its highest score, so that a short peak in a long video is seen."""
        columns, starts = np.unique(np.multiply(times, self._scale).astype(int), return_index=True)
        heights = _HEIGHT * (1 - np.maximum.reduceat(scores, starts))
        steps = "".join(f"H{x}V{y:.1f}" for x, y in zip(columns, heights, strict=True))
        return f'<path class="{style}" d="M{columns[0]} {heights[0]:.1f}{steps}H{CURVE_WIDTH}"/>'

    def band(self, style: str, start_s: float, end_s: float) -> str:
        left, right = f"{start_s * self._scale:.1f}", f"{end_s * self._scale:.1f}"
        return f'<path class="{style}" d="M{left} 0H{right}V{_HEIGHT}H{left}Z"/>'

    def figure(self, shapes: Iterable[str]) -> str:
        return (
            f'<figure><svg viewBox="0 -3 {CURVE_WIDTH} {_HEIGHT + 6}" '
            f'preserveAspectRatio="none" aria-label="The score over time">{"".join(shapes)}</svg>'
            f"<figcaption><span>{clock(0)}</span><span>{clock(self._duration_s)}</span>"
            "</figcaption></figure>"
        )
