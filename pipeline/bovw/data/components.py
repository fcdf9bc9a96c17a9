"""Rows that belong together, as ids that are equal or as (m, 2) links between them."""

import numpy as np


def joined(count: int, *links: np.ndarray) -> np.ndarray:
    """Return for each of `count` rows the lowest row of its connected component."""
    # Slow to load, and prediction imports this module.
    from scipy.sparse import coo_array, csgraph

    first, second = np.concatenate(links).T
    graph = coo_array((np.ones(len(first), bool), (first, second)), shape=(count, count))
    return first_rows(csgraph.connected_components(graph, directed=False)[1])


def links_within(ids: np.ndarray) -> np.ndarray:
    """Return links from the first row of each value of `ids` to its other rows."""
    first = first_rows(ids)
    later = np.flatnonzero(first != np.arange(len(ids)))
    return np.column_stack([first[later], later])


def first_rows(ids: np.ndarray) -> np.ndarray:
    """Return for each row the first row that has its value."""
    _, first, inverse = np.unique(ids, return_index=True, return_inverse=True)
    return first[inverse]
