"""Local colour statistics: the mean and standard deviation of R, G and B in each of a patch's 4×4 cells.

Perronnin, Sánchez and Mensink, "Improving the Fisher kernel for large-scale image classification", ECCV,
    2010.
"""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from bovw.features.dense.grid import CELLS, Axis, GridExtractor
from bovw.jit import kernel

_VALUES_PER_CELL = 6


@dataclass(frozen=True)
class ColorStats(GridExtractor):
    """Local colour statistics on a regular grid."""

    colour: ClassVar[bool] = True
    length: ClassVar[int] = CELLS * CELLS * _VALUES_PER_CELL
    # A cell's values, and the sixteen indices by which a patch gathers its cells.
    cell_bytes: ClassVar[int] = 4 * _VALUES_PER_CELL + 8 * CELLS**2

    def fill(self, image: np.ndarray, down: Axis, across: Axis, descriptors: np.ndarray) -> None:
        cells = _cell_statistics(image.reshape(len(image), -1), down, across).reshape(-1, _VALUES_PER_CELL)
        indices = down.cells[:, None, :, None] * len(across.starts) + across.cells[None, :, None, :]
        cells.take(indices.ravel(), axis=0, out=descriptors.reshape(-1, _VALUES_PER_CELL), mode="clip")


@kernel
def _cell_statistics(rows: np.ndarray, down: Axis, across: Axis) -> np.ndarray:
    (_, tops, vertical), (_, lefts, horizontal) = down, across
    cells = np.empty((len(tops), len(lefts), _VALUES_PER_CELL), np.float32)
    # In float64, since the variance is a small difference of two means.
    sums, squares = np.empty(rows.shape[1]), np.empty(rows.shape[1])
    for i in range(len(tops)):
        sums[:], squares[:] = 0, 0
        for tap in range(vertical.shape[1]):
            row, weight = rows[tops[i] + tap], np.float64(vertical[i, tap])
            for x in range(len(row)):
                sums[x] += weight * row[x]
                squares[x] += weight * row[x] * row[x]
        for j in range(len(lefts)):
            for channel in range(3):
                mean = square = 0.0
                for tap in range(horizontal.shape[1]):
                    x = 3 * (lefts[j] + tap) + channel
                    mean += horizontal[j, tap] * sums[x]
                    square += horizontal[j, tap] * squares[x]
                cells[i, j, channel], cells[i, j, 3 + channel] = mean, np.sqrt(max(square - mean * mean, 0))
    return cells
