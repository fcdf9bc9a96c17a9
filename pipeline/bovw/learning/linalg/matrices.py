"""One vector per image, as dense or sparse float32 rows, in memory or mapped from disk."""

from collections.abc import Callable, Iterable, Iterator
from typing import TypeAlias

import numpy as np
from scipy.sparse import csr_array

from bovw.jit import inlined, kernel
from bovw.threads import blocks, over_blocks

Matrix: TypeAlias = np.ndarray | csr_array
#: A matrix as kernels take it: the values, their columns, and where each row starts and the last one ends.
Csr: TypeAlias = tuple[np.ndarray, np.ndarray, np.ndarray]

_VALUES_AT_ONCE = 4_000_000


def rows_at_once(rows: Matrix) -> int:
    """How many rows may be copied at a time without memory growing with the matrix."""
    return max(1, _VALUES_AT_ONCE * rows.shape[0] // max(rows.size, 1))


def row_blocks(rows: Matrix) -> Iterator[tuple[slice, Matrix]]:
    for block in blocks(rows.shape[0], rows_at_once(rows)):
        yield block, rows[block]


def elementwise(rows: Matrix, function: Callable[[np.ndarray], np.ndarray]) -> Matrix:
    """Apply to every value a function that takes 0 to 0."""
    return with_values(rows, function(rows if isinstance(rows, np.ndarray) else rows.data))


def with_values(rows: Matrix, values: np.ndarray) -> Matrix:
    if isinstance(rows, np.ndarray):
        return values.reshape(rows.shape)
    return csr_array((values, rows.indices, rows.indptr), shape=rows.shape)


def flat(rows: Matrix) -> Csr:
    """Return CSR's three arrays as `row_of` reads them. Dense rows share one list of columns."""
    if isinstance(rows, np.ndarray):
        count, length = rows.shape
        return rows.ravel(), np.arange(length, dtype=np.int32), np.arange(count + 1) * length
    return rows.data, rows.indices, rows.indptr.astype(np.intp)


@inlined
def row_of(matrix: Csr, row: int) -> tuple[np.ndarray, np.ndarray]:
    """Return a row's values and their columns."""
    data, indices, ends = matrix
    start, end = ends[row], ends[row + 1]
    return data[start:end], indices[start:end] if len(indices) == len(data) else indices[:]


def matrix_of(vectors: Iterable[np.ndarray], sparse: bool) -> Matrix:
    if not sparse:
        return np.stack(list(vectors))
    values, columns, width = [], [], 0
    for vector in vectors:
        own_values, own_columns = _non_zeros(vector)
        values.append(own_values)
        columns.append(own_columns)
        width = len(vector)
    ends = np.cumsum([0, *map(len, values)], dtype=np.int32)
    return csr_array((np.concatenate(values), np.concatenate(columns), ends), shape=(len(values), width))


@kernel
def _non_zeros(vector: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    values, columns = np.empty(len(vector) + 1, np.float32), np.empty(len(vector) + 1, np.int32)
    count = np.uintp(0)
    for column in range(len(vector)):
        # Always written and only sometimes kept: a branch here would be guessed wrong too often.
        values[count], columns[count] = vector[column], column
        count += np.uintp(vector[column] != 0)
    return values[:count].copy(), columns[:count].copy()


def square_root(rows: Matrix) -> Matrix:
    return elementwise(rows, np.sqrt)


def presence(rows: Matrix) -> Matrix:
    """1 where a value is positive, and 0 elsewhere."""
    return elementwise(rows, lambda values: (values > 0).astype(np.float32))


def squared_norms(rows: Matrix) -> np.ndarray:
    norms = np.empty(rows.shape[0], np.float32)
    for block, part in row_blocks(rows):
        norms[block] = elementwise(part, np.square).sum(axis=1)
    return norms


def weighted_sums(weights: np.ndarray, rows: Matrix, workers: int = 1) -> np.ndarray:
    """Return weightsᵀ · rows in float64."""
    sums = np.zeros((weights.shape[1], rows.shape[1]))
    if isinstance(rows, np.ndarray):
        narrow = weights.T.astype(np.float32)

        def fill(block: slice) -> None:
            sums[:, block] = narrow @ rows[:, block]

        # By columns, as dense rows may be far longer than they are many.
        over_blocks(fill, rows.shape[1], rows_at_once(rows.T), workers)
        return sums
    for block, part in row_blocks(rows):
        sums += (part.T @ weights[block].astype(np.float32)).T
    return sums
