"""Upright SIFT on a grid.

A descriptor is 4×4 cells of eight orientations, each cell weighted by the mean of SIFT's Gaussian window
over it (VLFeat's flat window). Value 32·row + 8·column + orientation, as in VLFeat.
"""

from dataclasses import dataclass
from functools import cache
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from bovw import simd
from bovw.errors import check_range
from bovw.features.dense.grid import CELLS, Axis, GridExtractor
from bovw.features.dense.oriented_cells import pool_responses
from bovw.features.dense.responses import CHANNELS
from bovw.features.extractor import Features
from bovw.features.normalization import SIFT_LENGTH, normalize_sift
from bovw.imaging.arrays import as_fractions, as_image
from bovw.imaging.smoothing import gaussian
from bovw.jit import kernel
from bovw.specs import fill


@dataclass(frozen=True)
class DenseSift(GridExtractor):
    """SIFT descriptors on a regular grid."""

    #: Its cells pool ridges instead of edges.
    ridges: ClassVar[bool] = False

    #: The σ, in pixels, by which each view is blurred first.
    blur: float = 0.0
    #: A patch whose mean gradient is below this is scaled down in proportion, so noise is not blown up.
    flat: float = 0.005
    #: RootSIFT: the square root of the L1-normalised descriptor.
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
        _describe(plane, self.ridges, *down, *across, window, flat, self.root, descriptors, first)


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
    ridges: bool,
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
    cells = pool_responses(image, ridges, tops, down, lefts, across)
    _gather(cells, rows, columns, window, flat, root, descriptors, start)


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
                    values = simd.load(cells, cell * CHANNELS) * simd.spread(window, i * CELLS + j)
                    simd.store(descriptors, start + (i * CELLS + j) * CHANNELS, values)
                    contrast += values
            length = min(simd.total(contrast) / flat, 1.0) if flat else 1.0
            normalize_sift(descriptors, start, root, length)
            start += descriptors.shape[1]
