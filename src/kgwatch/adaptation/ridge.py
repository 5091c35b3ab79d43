"""Ridge regressions on one set of rows, with each row's leave-one-out prediction."""

import numpy as np

RIDGE = 1.5  # in mean squared lengths of a row
_BLOCK = 16


class Ridge:
    """The costly factorisation is done once. Targets must sum to zero."""

    def __init__(self, rows: np.ndarray) -> None:
        self.mean = rows.mean(0)
        centred, (size, width) = rows - self.mean, rows.shape
        scatter = centred.T @ centred
        scatter[np.diag_indices(width)] += RIDGE * scatter.trace() / size + 1e-6
        self._root = np.linalg.cholesky(scatter.astype(np.float64)).astype(np.float32)
        self.flops = size * width**2 + width**3 // 3
        self._whitened = self._solve(self._root, centred.T)
        self._leverage = np.square(self._whitened).sum(0)

    def held_out(self, target: np.ndarray) -> np.ndarray:
        """What the fit to all other rows says of each."""
        self.flops += 4 * self._whitened.size
        fitted = self._whitened @ target.astype(np.float32) @ self._whitened
        return (fitted - self._leverage * target) / (1 - self._leverage)

    def direction(self, target: np.ndarray) -> np.ndarray:
        self.flops += 2 * self._whitened.size
        weights = self._whitened @ target.astype(np.float32)
        # Turned round, the root's transpose is lower triangular too.
        return self._solve(self._root.T[::-1, ::-1], weights[::-1])[::-1]

    def _solve(self, lower: np.ndarray, wanted: np.ndarray) -> np.ndarray:
        """Block by block, for a third of the work: NumPy has no solver that skips the zeros."""
        solved = np.empty_like(wanted)
        for start in range(0, len(lower), _BLOCK):
            block = slice(start, start + _BLOCK)
            rest = wanted[block] - lower[block, :start] @ solved[:start]
            solved[block] = np.linalg.solve(lower[block, block], rest)
            self.flops += 2 * rest.size * (start + len(rest))
        return solved
