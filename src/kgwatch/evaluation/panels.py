"""The frame and style that all plots share."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.text import Text

from kgwatch.graph.fonts import font_file

_STYLE: dict[Any, Any] = {
    "axes.spines.right": False,
    "axes.spines.top": False,
    "font.size": 9,
    "legend.frameon": False,
    "text.parse_math": False,
}
GUIDE: dict[str, Any] = {"color": "grey", "linestyle": ":", "linewidth": 1}


@contextmanager
def panels_in(
    path: Path, count: int = 1, columns: int = 1, size: tuple[float, float] = (4.6, 4.2)
) -> Iterator[list[Axes]]:
    """Yield `count` panels of `size` inches each, and save them as one picture."""
    columns = max(min(columns, count), 1)
    rows = max(-(-count // columns), 1)
    with matplotlib.rc_context(_STYLE):
        figure = Figure(figsize=(size[0] * columns, size[1] * rows), layout="constrained")
        yield [figure.add_subplot(rows, columns, place + 1) for place in range(count)]
        for text in figure.findobj(Text):
            if not text.get_text().isascii() and (file := font_file(text.get_text())):
                text.set_fontproperties(FontProperties(fname=file, size=text.get_fontsize()))
        figure.savefig(path, dpi=110)
