"""Kernel matrices: K[i, j] = k(a[i], b[j]).

    linear  Σ ab        hellinger  Σ √(ab)        intersection  Σ min(a, b)
    chi2    Σ 2ab / (a + b)                       rbf  exp(−γ ‖a − b‖²)

Dense rows go to BLAS. Histograms are sparse: 32 rows of `a` are laid out as lanes, and only the non-zero
values of each row of `b` are visited, since every term above is zero where b is.
"""

import numpy as np
from scipy.sparse import csc_array, csr_array

from bovw import simd
from bovw.jit import inlined, kernel
from bovw.learning.linalg.matrices import Csr, Matrix, rows_at_once, square_root, squared_norms
from bovw.threads import blocks, in_threads

KERNELS = ("linear", "hellinger", "intersection", "chi2", "rbf")
#: The kernels that are defined only where no value is negative.
ADDITIVE = ("hellinger", "intersection", "chi2")

_PRODUCT, _MINIMUM, _HARMONIC = range(3)
_TERMS = {"intersection": _MINIMUM, "chi2": _HARMONIC}
_LANES = 4 * simd.WIDTH
# This many columns of 32 lanes stay in a core's own cache.
_COLUMNS = 2048


def gram(a: Matrix, b: Matrix, kind: str, gamma: float = 1.0, workers: int = 1) -> np.ndarray:
    """Return the float32 kernel matrix. With `b is a`, only half of it is computed."""
    symmetric = b is a
    if kind == "hellinger":
        a = square_root(a)
        b = a if symmetric else square_root(b)
    if kind in _TERMS and isinstance(a, np.ndarray):
        a, b = csr_array(a), csr_array(b)
    values = np.empty((a.shape[0], b.shape[0]), np.float32)

    def fill(block: slice) -> None:
        columns = block.stop if symmetric else b.shape[0]
        if isinstance(a, np.ndarray):
            values[block, :columns] = a[block] @ b[:columns].T
        else:
            assert not isinstance(b, np.ndarray)
            a_rows = a.data, a.indices, a.indptr[block.start : block.stop + 1]
            b_rows = b.data, b.indices, b.indptr[: columns + 1]
            _sum_terms(a_rows, b_rows, _TERMS.get(kind, _PRODUCT), values[block])
        if symmetric:
            values[: block.start, block] = values[block, : block.start].T

    # The last rows of a symmetric matrix are the most work, so they start first and the workers end together.
    parts = blocks(a.shape[0], 256 if isinstance(a, np.ndarray) else 2 * _LANES)[::-1]
    list(in_threads(fill, parts, min(workers, len(parts))))
    return rbf(values, squared_norms(a), squared_norms(b), gamma) if kind == "rbf" else values


def completed_gram(rows: Matrix, corner: np.ndarray, kind: str, workers: int) -> np.ndarray:
    """Return the kernel matrix of `rows`, given that of the first few."""
    known, count = len(corner), rows.shape[0]
    if known in (0, count):
        return corner if known else gram(rows, rows, kind, workers=workers)
    values, rest = np.empty((count, count), np.float32), rows[known:]
    values[:known, :known] = corner
    values[known:, :known] = gram(rest, rows[:known], kind, workers=workers)
    values[:known, known:] = values[known:, :known].T
    values[known:, known:] = gram(rest, rest, kind, workers=workers)
    return values


def gram_by_columns(a: csr_array, b: csc_array, kind: str) -> np.ndarray:
    """The intersection or χ² kernel for too few rows of `a` to fill the lanes.

    It visits only those columns of `b` that a row uses, and adds the same terms in the same order as `gram`.
    """
    values = np.zeros((a.shape[0], b.shape[0]), np.float32)
    _sum_by_columns((a.data, a.indices, a.indptr), (b.data, b.indices, b.indptr), _TERMS[kind], values)
    return values


def rbf(products: np.ndarray, a_norms: np.ndarray, b_norms: np.ndarray, gamma: float) -> np.ndarray:
    """Turn a · b into exp(−γ ‖a − b‖²), in place."""
    for block in blocks(len(products), rows_at_once(products)):
        products[block] = np.exp(-gamma * np.maximum(a_norms[block, None] + b_norms - 2 * products[block], 0))
    return products


@inlined
def _add_term(term: int, a: simd.Lanes, b: simd.Lanes, total: simd.Lanes) -> simd.Lanes:
    if term == _PRODUCT:
        return simd.fma(a, b, total)
    if term == _MINIMUM:
        return total + simd.minimum(a, b)
    return total + a * (b + b) / (a + simd.maximum(b, simd.splat(1e-30)))


@inlined
def _add_row(
    term: int,
    panel: np.ndarray,
    first: int,
    data: np.ndarray,
    columns: np.ndarray,
    at: int,
    end: int,
    sums: np.ndarray,
    out: int,
) -> int:
    """Add the terms of one row of b that fall in the panel's columns, and return where the row goes on."""
    p, q = simd.load(sums, out), simd.load(sums, out + 8)
    r, s = simd.load(sums, out + 16), simd.load(sums, out + 24)
    while at < end:
        lanes = (columns[np.uintp(at)] - first) * _LANES
        if lanes >= _COLUMNS * _LANES:
            break
        value = simd.spread(data, at)
        p = _add_term(term, simd.load(panel, lanes), value, p)
        q = _add_term(term, simd.load(panel, lanes + 8), value, q)
        r = _add_term(term, simd.load(panel, lanes + 16), value, r)
        s = _add_term(term, simd.load(panel, lanes + 24), value, s)
        at += 1
    simd.store(sums, out, p)
    simd.store(sums, out + 8, q)
    simd.store(sums, out + 16, r)
    simd.store(sums, out + 24, s)
    return at


@kernel
def _sum_by_columns(a: Csr, b_transposed: Csr, term: int, values: np.ndarray) -> None:
    (a_data, a_columns, a_ends), (b_data, b_rows, b_ends) = a, b_transposed
    for row in range(len(values)):
        sums = np.zeros((values.shape[1], simd.WIDTH), np.float32)
        for at in range(a_ends[row], a_ends[row + 1]):
            value, column = simd.spread(a_data, at), a_columns[at]
            for other in range(b_ends[column], b_ends[column + 1]):
                out = b_rows[np.uintp(other)] * simd.WIDTH
                total = _add_term(term, value, simd.spread(b_data, other), simd.load(sums, out))
                simd.store(sums, out, total)
        for other in range(len(sums)):
            values[row, other] = sums[other, 0]


@kernel
def _sum_terms(a: Csr, b: Csr, term: int, values: np.ndarray) -> None:
    """Both matrices have sorted columns."""
    (a_data, a_columns, a_ends), (b_data, b_columns, b_ends) = a, b
    b_rows = len(b_ends) - 1
    # Aligned, so that no vector straddles two cache lines.
    room = np.empty(_COLUMNS * _LANES + 16, np.float32)
    panel = room[(-room.ctypes.data % 64) // 4 :][: _COLUMNS * _LANES]
    for top in range(0, len(a_ends) - 1, _LANES):
        count = min(_LANES, len(a_ends) - 1 - top)
        a_at, b_at = a_ends[top : top + count].copy(), b_ends[:-1].copy()
        sums = np.zeros((b_rows, _LANES), np.float32)
        first, left = 0, a_ends[top + count] - a_ends[top]
        while left:
            panel[:] = 0
            for lane in range(count):
                while a_at[lane] < a_ends[top + lane + 1] and a_columns[a_at[lane]] < first + _COLUMNS:
                    panel[(a_columns[a_at[lane]] - first) * _LANES + lane] = a_data[a_at[lane]]
                    a_at[lane] += 1
                    left -= 1
            for row in range(b_rows):
                at, end, out = b_at[row], b_ends[row + 1], row * _LANES
                # A constant term at each call keeps the choice out of the inner loop.
                if term == _PRODUCT:
                    b_at[row] = _add_row(_PRODUCT, panel, first, b_data, b_columns, at, end, sums, out)
                elif term == _MINIMUM:
                    b_at[row] = _add_row(_MINIMUM, panel, first, b_data, b_columns, at, end, sums, out)
                else:
                    b_at[row] = _add_row(_HARMONIC, panel, first, b_data, b_columns, at, end, sums, out)
            first += _COLUMNS
        for lane in range(count):
            for row in range(b_rows):
                values[top + lane, row] = sums[row, lane]
