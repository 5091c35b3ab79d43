"""A graph as a picture: levels from left to right, with what adaptation changed."""

import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Literal

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from kgwatch.graph.concepts import ConceptGraph
from kgwatch.graph.fonts import font_file

type Point = tuple[float, float]

# Lengths are in pixels. The picture is drawn larger and reduced, which smooths its lines.
_ZOOM = 2
_MARGIN, _TOP, _LEGEND = 24, 92, 60
_BOX_WIDTH, _END_WIDTH, _COLUMN_GAP, _ROW_GAP, _PADDING = 236, 104, 76, 14, 9
_NAME_SIZE, _NOTE_SIZE, _LEADING = 16, 13, 5
_WORDS_SHOWN, _PRUNED_SHOWN = 3, 5
_INK, _FAINT, _EDGE, _END_EDGE = "#1c2430", "#566070", "#66758a", "#c9d0da"
_COLOURS = {  # fill, outline
    "unchanged": ("#f3f5f8", "#8793a5"),
    "altered": ("#fff0cc", "#b06d00"),
    "created": ("#d8f3e4", "#0b7a4b"),
    "pruned": ("#ffffff", "#c23b3b"),
}


@dataclass
class _Box:
    name: str
    kind: str
    lines: list[tuple[str, int, str]]
    """Text, size and colour."""
    left: float = 0
    top: float = 0

    @property
    def height(self) -> int:
        return 2 * _PADDING + sum(size + _LEADING for _, size, _ in self.lines)

    @property
    def inlet(self) -> Point:
        return self.left, self.top + self.height / 2

    @property
    def outlet(self) -> Point:
        return self.left + _BOX_WIDTH, self.top + self.height / 2


class _Canvas:
    def __init__(self, width: int, height: int) -> None:
        self.image = Image.new("RGB", (width * _ZOOM, height * _ZOOM), "white")
        self._draw = ImageDraw.Draw(self.image)

    def text(self, at: Point, text: str, size: int, colour: str, anchor: str = "la") -> None:
        self._draw.text((at[0] * _ZOOM, at[1] * _ZOOM), text, colour, _font(size, text), anchor)

    def frame(self, left: float, top: float, width: float, height: float, kind: str) -> None:
        corners = [value * _ZOOM for value in (left, top, left + width, top + height)]
        weight = _ZOOM * (2 if kind in ("altered", "created") else 1)
        self._draw.rounded_rectangle(corners, 6 * _ZOOM, *_COLOURS[kind], weight)

    def curve(self, start: Point, end: Point, colour: str) -> None:
        along = np.linspace(0, 1, 24)
        x = start[0] + (end[0] - start[0]) * along
        y = start[1] + (end[1] - start[1]) * along**2 * (3 - 2 * along)
        self._draw.line((np.stack([x, y], 1) * _ZOOM).ravel().tolist(), colour, 3, "curve")


def draw_graph(
    graph: ConceptGraph,
    marks: Mapping[str, Literal["altered", "created"]],
    pruned: Sequence[tuple[str, int]],
    words: Mapping[str, Sequence[str]],
    caption: str = "",
) -> Image.Image:
    """Draw `graph`, with each concept's nearest `words` under its name.

    `pruned` holds (name, level from 0), oldest first. A level's latest are drawn below it.
    """
    columns = [
        [_box(name, marks.get(name, "unchanged"), words.get(name, ())) for name in level]
        for level in graph.levels
    ]
    gone = [_pruned_boxes([n for n, at in pruned if at == i]) for i in range(len(columns))]
    body = max(map(_extent, columns))
    inset = _MARGIN + _END_WIDTH + _COLUMN_GAP
    lefts = [inset + index * (_BOX_WIDTH + _COLUMN_GAP) for index in range(len(columns))]
    width = lefts[-1] + _BOX_WIDTH + inset
    height = _TOP + body + max(map(_extent, gone)) + _LEGEND
    canvas = _Canvas(width, height)

    title = f"{graph.mission}: {caption}" if caption else graph.mission
    canvas.text((_MARGIN, 18), _wrap(title, 24, width - 2 * _MARGIN)[0], 24, _INK)
    for index, left in enumerate(lefts):
        canvas.text((left, _TOP - 26), f"Level {index + 1}", _NOTE_SIZE, _FAINT)
        _stack(columns[index], left, _TOP + (body - _extent(columns[index])) / 2)
        _stack(gone[index], left, _TOP + body + _ROW_GAP)
    _draw_ends(canvas, columns, width, _TOP + (body - _ROW_GAP) / 2)
    boxes = {box.name: box for column in columns for box in column}
    for parent, child in graph.edges:
        is_new = "created" in (boxes[parent].kind, boxes[child].kind)
        colour = _COLOURS["created"][1] if is_new else _EDGE
        canvas.curve(boxes[parent].outlet, boxes[child].inlet, colour)
    for column in (*columns, *gone):
        for box in column:
            _draw_box(canvas, box)
    _draw_legend(canvas, height - 32)
    return canvas.image.reduce(_ZOOM)


def _font(size: int, text: str) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return _load_font(font_file(text), size * _ZOOM)


@cache
def _load_font(file: str | None, size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.truetype(file, size) if file else ImageFont.load_default(size)


def _wrap(text: str, size: int, width: float) -> list[str]:
    text = " ".join(text.split())  # Pillow fails on a paragraph break of any kind
    for letters in range(len(text), 1, -1):
        lines = textwrap.wrap(text, letters)
        if all(_font(size, line).getlength(line) <= width * _ZOOM for line in lines):
            return lines
    return [text]


def _box(name: str, kind: str, words: Sequence[str]) -> _Box:
    parts = [] if kind == "unchanged" else [(kind.upper(), _NOTE_SIZE, _COLOURS[kind][1])]
    parts.append((name, _NAME_SIZE, _FAINT if kind == "pruned" else _INK))
    parts += [(f"~ {word}", _NOTE_SIZE, _FAINT) for word in words[:_WORDS_SHOWN]]
    lines = [
        (line, size, colour)
        for text, size, colour in parts
        for line in _wrap(text, size, _BOX_WIDTH - 2 * _PADDING)
    ]
    return _Box(name, kind, lines)


def _pruned_boxes(names: list[str]) -> list[_Box]:
    shown = names[-_PRUNED_SHOWN:]
    if len(names) > len(shown):
        shown.append(f"and {len(names) - len(shown)} earlier")
    return [_box(name, "pruned", ()) for name in shown]


def _extent(boxes: list[_Box]) -> int:
    return sum(box.height + _ROW_GAP for box in boxes)


def _stack(boxes: list[_Box], left: float, top: float) -> None:
    for box in boxes:
        box.left, box.top = left, top
        top += box.height + _ROW_GAP


def _draw_box(canvas: _Canvas, box: _Box) -> None:
    canvas.frame(box.left, box.top, _BOX_WIDTH, box.height, box.kind)
    top = box.top + _PADDING
    for text, size, colour in box.lines:
        canvas.text((box.left + _PADDING, top), text, size, colour)
        top += size + _LEADING


def _draw_ends(canvas: _Canvas, columns: list[list[_Box]], width: int, middle: float) -> None:
    """The sensor node, which feeds the first level, and the embedding node after the last."""
    right = width - _MARGIN - _END_WIDTH
    for box in columns[0]:
        canvas.curve((_MARGIN + _END_WIDTH, middle), box.inlet, _END_EDGE)
    for box in columns[-1]:
        canvas.curve(box.outlet, (right, middle), _END_EDGE)
    for label, left in (("sensor", _MARGIN), ("embedding", right)):
        canvas.frame(left, middle - 17, _END_WIDTH, 34, "unchanged")
        canvas.text((left + _END_WIDTH / 2, middle), label, _NOTE_SIZE, _FAINT, "mm")


def _draw_legend(canvas: _Canvas, top: float) -> None:
    left: float = _MARGIN
    for kind in _COLOURS:
        canvas.frame(left, top, 24, 16, kind)
        canvas.text((left + 30, top + 8), kind, _NOTE_SIZE, _INK, "lm")
        left += 48 + _font(_NOTE_SIZE, kind).getlength(kind) / _ZOOM
    canvas.text((left, top + 8), "~ nearest words", _NOTE_SIZE, _FAINT, "lm")
