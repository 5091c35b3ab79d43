"""Ridge regressions on one set of rows, with each row's leave-one-out prediction."""

from itertools import combinations_with_replacement

import numpy as np

RIDGE = 1.5  # in mean squared lengths of a row
_BLOCK = 48


class Ridge:
    """The costly factorisation is done once. `flops` counts what has been spent."""

    def __init__(self, rows: np.ndarray) -> None:
        self.mean = rows.mean(0)
        self._rows = rows - self.mean
        gram = self._rows @ self._rows.T
        gram[np.diag_indices_from(gram)] += RIDGE * gram.diagonal().mean() + 1e-6
        size, width = rows.shape
        self.flops = size * size * width + size**3 // 3
        self._root = self._invert_lower(np.linalg.cholesky(gram))
        self._diagonal = np.einsum("ij,ij->j", self._root, self._root)

    def held_out(self, target: np.ndarray) -> np.ndarray:
        """What the fit to all other rows says of each. `target` must sum to zero."""
        return target - self._dual(target) / self._diagonal

    def direction(self, target: np.ndarray) -> np.ndarray:
        self.flops += 2 * self._rows.size
        return self._dual(target) @ self._rows

    def _dual(self, target: np.ndarray) -> np.ndarray:
        self.flops += 4 * self._root.size
        return self._root @ target.astype(np.float32) @ self._root

    def _invert_lower(self, lower: np.ndarray) -> np.ndarray:
        """Block by block, for a sixth of the work: NumPy has no inverse that skips the zeros."""
        inverse = np.zeros_like(lower)
        for left, top in combinations_with_replacement(range(0, len(lower), _BLOCK), 2):
            rows, columns = slice(top, top + _BLOCK), slice(left, left + _BLOCK)
            known = lower[rows, left:top] @ inverse[left:top, columns]
            wanted = np.eye(len(known)) if left == top else -known
            inverse[rows, columns] = np.linalg.solve(lower[rows, rows], wanted)
            self.flops += 2 * known.size * (top - left + len(known)) + 2 * len(known) ** 3 // 3
        return inverse
