"""Joining blocks of rows into one matrix: in memory while it is small, and else mapped from disk."""

import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import IO

import numpy as np
from scipy.sparse import csr_array

from bovw.learning.linalg.matrices import Matrix


def size_of(rows: Matrix) -> int:
    return rows.nbytes if isinstance(rows, np.ndarray) else rows.data.nbytes + rows.indices.nbytes


def stack(blocks: Iterable[Matrix], budget: int, folder: Path) -> Matrix:
    values, columns = _Growing(np.float32, budget // 2, folder), _Growing(np.int32, budget // 2, folder)
    lengths, width = [], 0
    for block in blocks:
        width = block.shape[1]
        if isinstance(block, np.ndarray):
            values.append(block.ravel())
        else:
            values.append(block.data)
            columns.append(block.indices)
            lengths.append(np.diff(block.indptr))
    if not lengths:
        return values.whole().reshape(-1, width)
    ends = np.concatenate([[0], *lengths]).cumsum()
    # SciPy wants one type for both index arrays, and would copy the long one to get it.
    ends = ends.astype(np.int32) if ends[-1] < 2**31 else ends
    return csr_array((values.whole(), columns.whole(), ends), shape=(len(ends) - 1, width))


class _Growing:
    def __init__(self, dtype: type, budget: int, folder: Path) -> None:
        self._dtype, self._room, self._folder = dtype, budget, folder
        self._parts: list[np.ndarray] = []
        self._file: IO[bytes] | None = None

    def append(self, part: np.ndarray) -> None:
        self._parts.append(np.ascontiguousarray(part, self._dtype))
        self._room -= part.nbytes
        if self._room < 0:
            # A file with no name is gone with its last map, even after a kill. Writing it, rather than
            # filling a map, turns a full disk into an error instead of a bus fault.
            self._file = self._file or tempfile.TemporaryFile(dir=self._folder)  # noqa: SIM115
            try:
                self._file.writelines(part.data for part in self._parts)
                self._file.flush()
            except OSError as error:
                raise OSError(error.errno, error.strerror, str(self._folder)) from None
            self._parts.clear()

    def whole(self) -> np.ndarray:
        if self._file is None:
            return np.concatenate(self._parts)
        with self._file:
            return np.asarray(np.memmap(self._file, self._dtype, "r+"))
