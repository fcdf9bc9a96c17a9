"""Upright SIFT on a grid.

Each pixel's gradient is shared between the two nearest of eight orientations, which are the eight lanes of
one vector. Rows of these are pooled straight onto the cells that the grid needs, so no full-size map is
ever filtered or stored. A descriptor is then 4×4 cells, each weighted by the mean of SIFT's Gaussian window
over that cell (VLFeat's flat window). Value 32·row + 8·column + orientation, as in VLFeat.
"""

import math
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from bovw import simd
from bovw.errors import check_range
from bovw.features.extractor import Features
from bovw.features.grid import CELLS, Axis, GridExtractor
from bovw.features.normalization import SIFT_LENGTH, normalize_sift
from bovw.imaging.arrays import as_fractions, as_image
from bovw.imaging.gradients import CENTRAL, direction, gradient_row
from bovw.imaging.smoothing import gaussian
from bovw.jit import inlined, kernel
from bovw.specs import fill

_ORIENTATIONS = simd.WIDTH
_BINS_A_RADIAN = np.float32(_ORIENTATIONS / (2 * math.pi))


@dataclass(frozen=True)
class DenseSift(GridExtractor):
    #: The σ, in pixels, by which each view is blurred first.
    blur: float = 0.0
    #: A patch whose mean gradient is below this is scaled down in proportion, so noise is not blown up.
    flat: float = 0.005
    root: bool = True

    def __post_init__(self) -> None:
        super().__post_init__()
        check_range("blur", self.blur, 0, 100)
        check_range("flat", self.flat, 0)

    @property
    def length(self) -> int:
        return SIFT_LENGTH

    def fill(self, image: np.ndarray, down: Axis, across: Axis, descriptors: np.ndarray) -> None:
        self.fill_columns(image, down, across, descriptors, 0)

    def fill_columns(
        self, plane: np.ndarray, down: Axis, across: Axis, descriptors: np.ndarray, first: int
    ) -> None:
        plane = gaussian(plane, self.blur) if self.blur else plane
        window, flat = _window(self.bin_size), float(self.flat)
        _describe(plane, *down, *across, window, flat, self.root, descriptors, first)


def dense_sift(image: ArrayLike, step: int = 4, bin_size: int = 4, **settings: Any) -> Features:
    """Describe a grey image every `step` pixels, with cells `bin_size` pixels wide.

    By default these are plain SIFT descriptors of unit length, at one scale. `settings` are the other fields
    of `DenseSift`, such as `scales=(1, 0.5)`, `root=True` or `flat=0.005`.
    """
    plain = {"scales": (1.0,), "blur": 0.0, "flat": 0.0, "root": False}
    return fill(DenseSift, plain | settings | {"step": step, "bin_size": bin_size}, "")(
        as_image(as_fractions(image))
    )


@cache
def _window(bin_size: int) -> np.ndarray:
    """Each cell's weight, summing to 1: the mean over its pixels of a Gaussian of σ = 2 cells."""
    pixels = np.arange(1 - bin_size, bin_size) / bin_size + (np.arange(CELLS) - (CELLS - 1) / 2)[:, None]
    side = np.exp(-(pixels**2) / 8).mean(axis=1)
    return (np.outer(side, side) / side.sum() ** 2).astype(np.float32)


@kernel
def _describe(
    image: np.ndarray,
    rows: np.ndarray,
    tops: np.ndarray,
    down: np.ndarray,
    columns: np.ndarray,
    lefts: np.ndarray,
    across: np.ndarray,
    window: np.ndarray,
    flat: float,
    root: bool,
    descriptors: np.ndarray,
    start: int,
) -> None:
    """One call, because each return to Python may have to wait for the GIL."""
    cells = _pool_orientations(image, tops, down, lefts, across)
    _gather(cells, rows, columns, window, flat, root, descriptors, start)


@kernel
def _pool_orientations(
    image: np.ndarray, tops: np.ndarray, down: np.ndarray, lefts: np.ndarray, across: np.ndarray
) -> np.ndarray:
    """Return each cell's mean gradient in each orientation, as (rows, columns, 8)."""
    width = image.shape[1]
    taps, row_size = across.shape[1], len(lefts) * _ORIENTATIONS
    cells = np.zeros((len(tops), len(lefts), _ORIENTATIONS), np.float32)
    magnitudes, bins = np.empty(width, np.float32), np.empty(width, np.float32)
    oriented, pooled = np.empty(width * _ORIENTATIONS, np.float32), np.empty(row_size, np.float32)
    first = 0
    for y in range(tops[-1] + taps):
        while tops[first] + taps <= y:
            first += 1
        if y < tops[first]:
            continue
        _orient_row(image, y, magnitudes, bins, oriented)
        _pool_row(oriented, lefts, across, pooled)
        for row in range(first, len(tops)):
            if tops[row] > y:
                break
            weight = simd.splat(down[row, y - tops[row]])
            for at in range(0, row_size, simd.WIDTH):
                here = row * row_size + at
                simd.store(cells, here, simd.fma(weight, simd.load(pooled, at), simd.load(cells, here)))
    return cells


@inlined
def _orient_row(
    image: np.ndarray, y: int, magnitudes: np.ndarray, bins: np.ndarray, oriented: np.ndarray
) -> None:
    gradient_row(image, y, CENTRAL, magnitudes, bins)
    for x in range(len(bins)):
        dx, dy = magnitudes[x], bins[x]
        magnitudes[x], bins[x] = np.sqrt(dx * dx + dy * dy), direction(dy, dx) * _BINS_A_RADIAN
    for x in range(len(bins)):
        # A lane's share is 1 less its distance round the circle, which is 4 − |4 − |bin − lane||.
        opposite = simd.absolute(simd.absolute(simd.spread(bins, x) - simd.ramp()) - simd.splat(4))
        share = simd.maximum(opposite - simd.splat(3), simd.splat(0))
        simd.store(oriented, x * _ORIENTATIONS, share * simd.spread(magnitudes, x))


@inlined
def _pool_row(oriented: np.ndarray, lefts: np.ndarray, across: np.ndarray, pooled: np.ndarray) -> None:
    taps = across.shape[1]
    for cell in range(len(lefts)):
        at, weights = lefts[cell] * _ORIENTATIONS, cell * taps
        # The number of taps is odd. Two sums halve the wait for each multiplication.
        even, odd = simd.spread(across, weights) * simd.load(oriented, at), simd.splat(0)
        for tap in range(1, taps, 2):
            pixel = at + tap * _ORIENTATIONS
            odd = simd.fma(simd.spread(across, weights + tap), simd.load(oriented, pixel), odd)
            even = simd.fma(
                simd.spread(across, weights + tap + 1), simd.load(oriented, pixel + _ORIENTATIONS), even
            )
        simd.store(pooled, cell * _ORIENTATIONS, even + odd)


@kernel
def _gather(
    cells: np.ndarray,
    rows: np.ndarray,
    columns: np.ndarray,
    window: np.ndarray,
    flat: float,
    root: bool,
    descriptors: np.ndarray,
    start: int,
) -> None:
    for down in range(len(rows)):
        for across in range(len(columns)):
            contrast = simd.splat(0)
            for i in range(CELLS):
                for j in range(CELLS):
                    cell = rows[down, i] * cells.shape[1] + columns[across, j]
                    values = simd.load(cells, cell * _ORIENTATIONS) * simd.spread(window, i * CELLS + j)
                    simd.store(descriptors, start + (i * CELLS + j) * _ORIENTATIONS, values)
                    contrast += values
            length = min(simd.total(contrast) / flat, 1.0) if flat else 1.0
            normalize_sift(descriptors, start, root, length)
            start += descriptors.shape[1]
