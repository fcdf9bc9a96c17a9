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


def joined(count: int, *links: np.ndarray) -> np.ndarray:
    """Return for each of `count` rows the lowest row that some chain of (m, 2) `links` leads to."""
    clusters = Clusters(count)
    for first, second in np.concatenate(links).tolist():
        clusters.join(first, second)
    return clusters.ids(np.arange(count))


def links_within(ids: np.ndarray) -> np.ndarray:
    """Return (m, 2) links from the first row of each value of `ids` to its other rows."""
    _, first, inverse = np.unique(ids, return_index=True, return_inverse=True)
    later = np.flatnonzero(first[inverse] != np.arange(len(ids)))
    return np.column_stack([first[inverse[later]], later])
