"""Telling from a camera's pictures that it cannot see: blank, turned away, or frozen.

A picture is judged in tiles, so that a clock or a caption drawn over it decides nothing.
"""

import math
from collections import deque

import numpy as np

SIZE = 160, 128
"""Of the grey pictures that are checked."""
BLIND_AFTER_S = 60.0

BLANK = "the picture is blank: it is dark, or the lens is covered or faces a wall"
TURNED = "the usual view is gone and nothing moves: the camera is covered or turned away"
FROZEN = "the picture is frozen"

_TILE, _CELL = 16, 4  # pixels; averaging over a cell removes most of a sensor's noise
_DETAIL_LEVELS = 1.0  # grey levels; the plainest real scene that was measured has 7
_MOVED_LEVELS, _MOVED_TILES = 12.0, 4
_ALIKE = 0.7  # the correlation of a tile with its past
_FEW = 0.2  # of the tiles
_RECOVERY_CHECKS = 3
_USUAL_VIEW_CHECKS = 30
_NEW_VIEW_CHECKS = 10


class BlindnessCheck:
    """Push a camera's pictures, about one a second. `reason` says why it is blind, if it is."""

    def __init__(self) -> None:
        self.reason: str | None = None
        self._sound_at: deque[float] = deque(maxlen=_RECOVERY_CHECKS)
        self._faulty_since = math.inf
        self._cells: np.ndarray | None = None
        self._views: deque[np.ndarray] = deque(maxlen=_USUAL_VIEW_CHECKS)
        self._new_view_checks = 0
        self._seen: deque[set[int]] = deque(maxlen=round(BLIND_AFTER_S))

    def push(self, time_s: float, grey: np.ndarray, hidden: np.ndarray) -> None:
        """`hidden` marks the masked pixels, whose tiles are left out."""
        shown = _tiles(hidden, _TILE).sum(axis=1) == 0
        if fault := self._fault(grey, shown) if shown.any() else None:
            self._faulty_since = min(self._faulty_since, time_s)
            if not self.reason and time_s - self._faulty_since >= BLIND_AFTER_S:
                self.reason = fault
            return
        self._faulty_since = math.inf
        self._sound_at.append(time_s)
        if sum(time_s - at < BLIND_AFTER_S for at in self._sound_at) == _RECOVERY_CHECKS:
            self.reason = None

    def _fault(self, grey: np.ndarray, shown: np.ndarray) -> str | None:
        cells = _tiles(grey, _CELL).mean(axis=1).reshape(len(grey) // _CELL, -1)
        before, self._cells = cells if self._cells is None else self._cells, cells
        edges = _edges(cells)
        # Noise differs from one picture to the next, and detail does not, unless it moves.
        lasting = np.sqrt(np.abs(np.mean(edges * _edges(before), axis=1)))
        moved = shown & (_tiles(np.abs(cells - before), _TILE // _CELL).max(1) > _MOVED_LEVELS)
        detailed = shown & (lasting > _DETAIL_LEVELS)
        is_moving = moved.sum() >= _MOVED_TILES
        if detailed.sum() < _FEW * shown.sum():
            return None if is_moving else BLANK
        is_usual = self._is_usual(edges, detailed, is_moving and moved.mean() < 0.5)
        is_fresh = self._is_fresh(_tiles(grey, _TILE)[detailed])
        return None if is_moving else TURNED if not is_usual else None if is_fresh else FROZEN

    def _is_usual(self, edges: np.ndarray, detailed: np.ndarray, is_lively: bool) -> bool:
        """Edges keep their places when the light changes. A new view counts once it shows life."""
        view = edges / (np.linalg.norm(edges, axis=1, keepdims=True) + 1e-6)
        if self._views:
            alike = np.abs(np.sum(view * self._views[0], axis=1)[detailed]) > _ALIKE
            if alike.mean() < _FEW:
                self._new_view_checks += is_lively
                if self._new_view_checks < _NEW_VIEW_CHECKS:
                    return False
                self._views.clear()
        self._views.append(view)
        self._new_view_checks = 0
        return True

    def _is_fresh(self, tiles: np.ndarray) -> bool:
        """A sensor's noise makes each keyframe of a still room new. A frozen picture recurs."""
        hashes = {hash(tile.tobytes()) for tile in tiles}
        fresh = hashes.difference(*self._seen)
        self._seen.append(hashes)
        return len(fresh) >= _FEW * len(hashes)


def _edges(cells: np.ndarray) -> np.ndarray:
    """Each cell less its neighbours' mean, by tile. Smooth shading gives none."""
    padded = np.pad(cells, 1, mode="reflect", reflect_type="odd")
    around = padded[:-2, 1:-1] + padded[2:, 1:-1] + padded[1:-1, :-2] + padded[1:-1, 2:]
    return _tiles(cells - around / 4, _TILE // _CELL)


def _tiles(pixels: np.ndarray, side: int) -> np.ndarray:
    """(tiles, side * side)."""
    rows = len(pixels) // side
    return pixels.reshape(rows, side, -1, side).swapaxes(1, 2).reshape(-1, side * side)
