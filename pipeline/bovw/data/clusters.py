"""Disjoint sets of rows."""

import numpy as np


class Clusters:
    """Rows 0 to count − 1, each alone until it is joined to another."""

    def __init__(self, count: int) -> None:
        self._parent = np.arange(count)

    def join(self, first: int, second: int) -> None:
        low, high = sorted((self._root(first), self._root(second)))
        self._parent[high] = low

    def ids(self, rows: np.ndarray) -> np.ndarray:
        """Return the lowest row of each given row's cluster."""
        roots = self._parent[rows]
        while not np.array_equal(above := self._parent[roots], roots):
            self._parent[rows] = roots = above
        return roots

    def _root(self, row: int) -> int:
        parent = self._parent
        while parent[row] != row:
            parent[row] = parent[parent[row]]
            row = int(parent[row])
        return row
