"""The intersection kernel's classifier as a table: a piecewise linear function for each column and class.

A score Σᵢ αᵢ Σⱼ min(xⱼ, sᵢⱼ) is a sum of functions fⱼ(xⱼ). Each is kept as its
values at a few knots, the first of which is 0. It is linear between them, and constant beyond the last.
`knots` has a row for each column, and a table has a row for each knot and a column for each class.

Maji, Berg and Malik, "Classification using intersection kernel support vector machines is efficient", CVPR,
    2008.
"""

import numpy as np
from scipy.sparse import csr_array

from bovw.jit import kernel
from bovw.learning.linalg.matrices import Csr, row_blocks, rows_at_once, weighted_sums
from bovw.threads import over_blocks

#: Where the knots lie among a column's values. The linear solver's work grows with their number.
COARSE = (0.06, 0.2, 0.35, 0.5, 0.65, 0.8, 0.91, 0.99)
FINE = (*np.linspace(0.04, 0.9, 13).tolist(), 0.95, 0.98, 0.999)


def choose_knots(rows: csr_array, train: np.ndarray, quantiles: tuple[float, ...]) -> np.ndarray:
    """Return 0 and a knot for each quantile, from a sample of the `train` rows. Spare knots repeat the last.

    Knots are values that occur, so the most common values are scored exactly.
    """
    sample, columns = rows[train[:: -(-len(train) // rows_at_once(rows))]], np.arange(rows.shape[1])
    # Positive floats sort as their bits do, so one sort orders the values within all the columns.
    keys = sample.indices.astype(np.int64) << 32 | sample.data.view(np.int32)
    keys.sort()
    first, end = np.searchsorted(keys, columns << 32, "right"), np.searchsorted(keys, (columns + 1) << 32)
    knots, seen = np.zeros((len(columns), 1 + len(quantiles)), np.float32), first < end
    if not seen.any():
        return knots
    first, end, last = first[seen], end[seen], 0.0
    for knot, quantile in enumerate(quantiles, start=1):
        # Counted among the values above the last knot, so that a common value takes only one.
        skipped = (quantile - last) / (1 - last) * (end - first)
        chosen = keys[np.minimum(first + skipped.astype(np.intp), end - 1)]
        knots[seen, knot] = chosen.astype(np.int32).view(np.float32)
        first, last = np.searchsorted(keys, chosen, "right"), quantile
    knots[~seen] = knots[seen].mean(axis=0)
    return knots


def hats(rows: csr_array, knots: np.ndarray) -> csr_array:
    """Expand each value in hat functions at the knots. The product with a table sums its functions."""
    fractions, below = rows.data.copy(), rows.indices.copy()
    _locate(fractions, below, knots)
    parts = np.column_stack([1 - fractions, fractions]).ravel(), np.column_stack([below, below + 1]).ravel()
    return csr_array((*parts, 2 * rows.indptr), shape=(rows.shape[0], knots.size))


def table_of(support: csr_array, coefficients: np.ndarray, knots: np.ndarray) -> np.ndarray:
    """Return Σᵢ αᵢ min(t, sᵢⱼ) at each knot t. Between two knots it rises by the αᵢ of the values above."""
    table = np.zeros((*knots.shape, coefficients.shape[1]), np.float32)
    for block, part in row_blocks(support):
        table += weighted_sums(coefficients[block], hats(part, knots)).T.reshape(table.shape)
    slopes = table.sum(axis=1) - table[:, 0]
    table[:, 0] = 0
    for knot, gaps in enumerate(np.diff(knots).T, start=1):
        heights = table[:, knot - 1] + gaps[:, None] * slopes
        slopes -= table[:, knot]
        table[:, knot] = heights
    return table.reshape(knots.size, -1)


def locate_rows(rows: csr_array, knots: np.ndarray, workers: int) -> np.ndarray:
    """Overwrite the rows with their places among the knots. Return k(x, x) for each, as a table gives it."""

    def locate(block: slice) -> np.ndarray:
        ends = rows.indptr[block.start : block.stop + 1]
        _locate(rows.data[ends[0] : ends[-1]], rows.indices[ends[0] : ends[-1]], knots)
        return _self_similarities((rows.data, rows.indices, ends), knots.ravel())

    return np.concatenate(over_blocks(locate, rows.shape[0], 1024, workers))


@kernel
def _locate(data: np.ndarray, indices: np.ndarray, knots: np.ndarray) -> None:
    """Turn each column into the number of the knot below, and each value into its fraction of the gap."""
    count = knots.shape[1]
    for j in range(len(data)):
        column, below = np.uintp(indices[j]), np.uintp(0)
        value = min(data[j], knots[column, count - 1])
        for knot in range(1, count - 1):
            below += np.uintp(value > knots[column, np.uintp(knot)])
        low, high = knots[column, below], knots[column, below + np.uintp(1)]
        indices[j] = indices[j] * count + np.intp(below)
        data[j] = (value - low) / max(high - low, np.float32(1e-30))


@kernel
def _self_similarities(located: Csr, knots: np.ndarray) -> np.ndarray:
    fractions, below, ends = located
    norms = np.zeros(len(ends) - 1, np.float32)
    for row in range(len(norms)):
        for j in range(ends[row], ends[row + 1]):
            low = knots[below[j]]
            norms[row] += low + fractions[j] * fractions[j] * (knots[below[j] + 1] - low)
    return norms
