"""Weighted sums of rows around their words' means: the statistics of EM, VLAD and Fisher vectors."""

import numpy as np

from bovw import simd
from bovw.jit import kernel
from bovw.learning.clustering.mixture import Assignments
from bovw.learning.inputs import floats


def moments(
    rows: np.ndarray,
    assignments: Assignments,
    means: np.ndarray,
    orders: int,
    cells: np.ndarray | None = None,
    cell_count: int = 1,
) -> tuple[np.ndarray, np.ndarray]:
    """Return Σ q as (cells, k), and Σ q (x − μ)ⁿ for n up to `orders` (1 or 2) as (cells, k, orders, d).

    Row i counts in each of the cells `cells[i]`. Sums around the mean do not cancel as raw ones would.
    """
    k, d = means.shape
    cells = np.zeros((len(rows), 1), np.int32) if cells is None else cells
    sums = np.zeros((cell_count, k, orders, d), np.float32)
    mass = _accumulate(floats(rows), assignments, floats(means), cells, sums)
    return mass, sums


@kernel
def _accumulate(
    rows: np.ndarray, assignments: Assignments, means: np.ndarray, cells: np.ndarray, sums: np.ndarray
) -> np.ndarray:
    """Add to `sums`, and return Σ q."""
    row_ids, words, weights = assignments
    cell_count, k, orders, d = sums.shape
    mass = np.zeros((cell_count, k), np.float32)
    whole = d - d % simd.WIDTH
    for i in range(len(words)):
        row, word, q = row_ids[i], words[i], weights[i]
        weight = simd.splat(q)
        for grid in range(cells.shape[1]):
            cell = cells[row, grid]
            mass[cell, word] += q
            at = (cell * k + word) * orders * d
            for j in range(0, whole, simd.WIDTH):
                gap = simd.load(rows, row * d + j) - simd.load(means, word * d + j)
                simd.store(sums, at + j, simd.fma(weight, gap, simd.load(sums, at + j)))
                if orders == 2:
                    simd.store(sums, at + d + j, simd.fma(weight * gap, gap, simd.load(sums, at + d + j)))
            for j in range(whole, d):
                rest = rows[row, j] - means[word, j]
                sums[cell, word, 0, j] += q * rest
                if orders == 2:
                    sums[cell, word, 1, j] += q * rest * rest
    return mass
