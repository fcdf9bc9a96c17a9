"""Local binary patterns: the root of their histogram in each quarter of a patch.

A pixel's pattern has one bit for each of its eight neighbours, clockwise from the top left, which says that
the neighbour is brighter. The 58 patterns with at most one run of ones have a bin each; the rest share one.

Ojala, Pietikäinen and Mäenpää, "Multiresolution gray-scale and rotation invariant texture classification with
    local binary patterns", TPAMI, 2002.
"""

from dataclasses import dataclass
from typing import Annotated, ClassVar

import numpy as np

from bovw.constraints import Within
from bovw.features.dense.grid import CELLS, Axis, GridExtractor
from bovw.jit import kernel

_UNIFORM = [bits for bits in range(256) if (bits ^ (bits << 1 & 255 | bits >> 7)).bit_count() <= 2]
_BINS = len(_UNIFORM) + 1
_BIN_OF = np.array([_UNIFORM.index(bits) if bits in _UNIFORM else _BINS - 1 for bits in range(256)], np.uint8)
_NEIGHBOURS = ((0, 0), (0, 1), (0, 2), (1, 2), (2, 2), (2, 1), (2, 0), (1, 0))


@dataclass(frozen=True)
class BinaryPatterns(GridExtractor):
    """Histograms of local binary patterns on a grid, for fine texture."""

    length: ClassVar[int] = 4 * _BINS
    cell_bytes: ClassVar[int] = 4 * _BINS

    step: int = 6
    bin_size: int = 3
    #: A neighbour is brighter if it exceeds the pixel by more than this. Less would count noise.
    threshold: Annotated[float, Within(0)] = 0.005

    def fill(self, image: np.ndarray, down: Axis, across: Axis, descriptors: np.ndarray) -> None:
        bins = _bins(np.pad(image, 1, mode="edge"), np.float32(self.threshold), _BIN_OF)
        cells = _cell_histograms(bins, down, across)
        _quarters(cells, down.cells, across.cells, descriptors.reshape(-1, 2, 2, _BINS))


@kernel
def _bins(padded: np.ndarray, threshold: np.float32, bin_of: np.ndarray) -> np.ndarray:
    bins = np.zeros((len(padded) - 2, padded.shape[1] - 2), np.uint8)
    for y in range(len(bins)):
        row, centres = bins[y], padded[y + 1, 1:]
        for bit, (down, across) in enumerate(_NEIGHBOURS):
            neighbours = padded[y + down, across:]
            for x in range(len(row)):
                row[x] |= (neighbours[x] > centres[x] + threshold) << bit
        for x in range(len(row)):
            row[x] = bin_of[row[x]]
    return bins


@kernel
def _cell_histograms(bins: np.ndarray, down: Axis, across: Axis) -> np.ndarray:
    (_, tops, vertical), (_, lefts, horizontal) = down, across
    cells = np.zeros((len(tops), len(lefts), _BINS), np.float32)
    for i in range(len(tops)):
        for y in range(vertical.shape[1]):
            row, weight = bins[tops[i] + y], vertical[i, y]
            for x in range(horizontal.shape[1]):
                # Cells come innermost, so that one sum need not wait for the last in an even region.
                for j in range(len(lefts)):
                    cells[i, j, row[np.uintp(lefts[j] + x)]] += weight * horizontal[j, x]
    return cells


@kernel
def _quarters(cells: np.ndarray, rows: np.ndarray, columns: np.ndarray, descriptors: np.ndarray) -> None:
    for patch in range(len(descriptors)):
        row, column = rows[patch // len(columns)], columns[patch % len(columns)]
        for i in range(0, CELLS, 2):
            for j in range(0, CELLS, 2):
                a, b = cells[row[i], column[j]], cells[row[i], column[j + 1]]
                c, d = cells[row[i + 1], column[j]], cells[row[i + 1], column[j + 1]]
                quarter = descriptors[patch, i // 2, j // 2]
                for at in range(_BINS):
                    quarter[at] = np.sqrt((a[at] + b[at] + c[at] + d[at]) * np.float32(1 / CELLS**2))
