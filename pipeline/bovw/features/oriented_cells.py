"""The mean gradient of each cell of a grid, in eight orientations.

A pixel's gradient lies between an axis and a diagonal, and is shared between these two by its angle. Rows of
pixels are pooled downwards into bands, one for each row of cells, and each finished band is pooled across.
So no full-size map is ever filtered or stored.
"""

import math

import numpy as np

from bovw import simd
from bovw.imaging.gradients import CENTRAL, arctangent, gradient_row
from bovw.jit import inlined, kernel

ORIENTATIONS = simd.WIDTH
# A band is a row of tiles, each one vector of eight pixels for every orientation.
_TILE = ORIENTATIONS * simd.WIDTH
_NO_WEIGHT = np.float32(0)


@kernel
def pool_orientations(
    image: np.ndarray, tops: np.ndarray, down: np.ndarray, lefts: np.ndarray, across: np.ndarray
) -> np.ndarray:
    """Return (rows, columns, 8). Row i of cells weighs the pixel rows from `tops[i]` on by `down[i]`."""
    taps, width = down.shape[1], -(-image.shape[1] // simd.WIDTH) * simd.WIDTH
    cells = np.empty((len(tops), len(lefts), ORIENTATIONS), np.float32)
    dx, dy = np.zeros(width + simd.WIDTH, np.float32), np.zeros(width + simd.WIDTH, np.float32)
    slots, size = _most_under_way(tops, taps) + 1, width * ORIENTATIONS
    bands, pixels = np.zeros(slots * size, np.float32), np.empty(size, np.float32)
    first = last = 0
    for y in range(tops[-1] + taps):
        while last < len(tops) and tops[last] <= y:
            last += 1
        gradient_row(image, y, CENTRAL, dx, dy)
        for row in range(first, last, 2):
            lower = down[row + 1, y - tops[row + 1]] if row + 1 < last else _NO_WEIGHT
            starts = row % slots * size, (row + 1) % slots * size
            _add_row(dx, dy, bands, starts, (down[row, y - tops[row]], lower))
        while first < last and tops[first] + taps == y + 1:
            _take_band(bands, first % slots * size, pixels)
            _pool_across(pixels, lefts, across, cells, first)
            first += 1
    return cells


@inlined
def _most_under_way(tops: np.ndarray, taps: int) -> int:
    most = 1
    for row in range(len(tops)):
        while row + most < len(tops) and tops[row + most] < tops[row] + taps:
            most += 1
    return most


@inlined
def _add_row(
    dx: np.ndarray,
    dy: np.ndarray,
    bands: np.ndarray,
    starts: tuple[int, int],
    weights: tuple[np.float32, np.float32],
) -> None:
    """Add a row of pixels to two bands at once, since on most grids it lies in just two."""
    parts = _parts(simd.load(dx, 0), simd.load(dy, 0))
    for x in range(0, len(dx) - simd.WIDTH, simd.WIDTH):
        shares = _shares(simd.load(dx, x), simd.load(dy, x), *parts)
        # One step ahead, so that the sums below need not wait for the division and the root.
        parts = _parts(simd.load(dx, x + simd.WIDTH), simd.load(dy, x + simd.WIDTH))
        for band in range(2):
            for orientation in range(ORIENTATIONS):
                at = starts[band] + x * ORIENTATIONS + orientation * simd.WIDTH
                simd.store(bands, at, simd.load(bands, at) + weights[band] * shares[orientation])


@inlined
def _parts(dx: simd.Lanes, dy: simd.Lanes) -> tuple[simd.Lanes, simd.Lanes]:
    """Share each gradient's magnitude between the nearest axis and the nearest diagonal."""
    run, rise = simd.absolute(dx), simd.absolute(dy)
    tangent = simd.minimum(run, rise) / simd.maximum(simd.maximum(run, rise), simd.splat(1e-30))
    magnitude = simd.sqrt(dx * dx + dy * dy)
    diagonal = simd.minimum(arctangent(tangent) * (magnitude * (4 / math.pi)), magnitude)
    return magnitude - diagonal, diagonal


@inlined
def _shares(dx: simd.Lanes, dy: simd.Lanes, straight: simd.Lanes, diagonal: simd.Lanes) -> simd.Lanes:
    """Return eight pixels' magnitudes in each orientation, from the x axis round towards the y axis."""
    zero = simd.splat(0)
    upright, level = _parted(simd.absolute(dy), simd.absolute(dx), straight)
    (right, left), (down, up) = _parted(dx, zero, level), _parted(dy, zero, upright)
    rightward, leftward = _parted(dx, zero, diagonal)
    (down_right, up_right), (down_left, up_left) = _parted(dy, zero, rightward), _parted(dy, zero, leftward)
    return right, down_right, down, down_left, left, up_left, up, up_right


@inlined
def _parted(a: simd.Lanes, b: simd.Lanes, values: simd.Lanes) -> tuple[simd.Lanes, simd.Lanes]:
    """The values where a > b, and the rest, each with zeros in the other lanes."""
    zero = simd.splat(0)
    return simd.where_greater(a, b, values, zero), simd.where_greater(a, b, zero, values)


@inlined
def _take_band(bands: np.ndarray, start: int, pixels: np.ndarray) -> None:
    """Move a band to `pixels`, one vector of orientations a pixel, and leave zeros for the next."""
    for at in range(0, len(pixels), _TILE):
        tile = simd.transpose(simd.load_tile(bands, start + at, simd.WIDTH))
        simd.store_tile(pixels, at, simd.WIDTH, tile)
        for row in range(0, _TILE, simd.WIDTH):
            simd.store(bands, start + at + row, simd.splat(0))


@inlined
def _pool_across(
    pixels: np.ndarray, lefts: np.ndarray, across: np.ndarray, cells: np.ndarray, row: int
) -> None:
    taps = across.shape[1]
    for cell in range(len(lefts)):
        at, weights = lefts[cell] * ORIENTATIONS, cell * taps
        # The number of taps is odd. Two sums halve the wait for each multiplication.
        even, odd = simd.spread(across, weights) * simd.load(pixels, at), simd.splat(0)
        for tap in range(1, taps, 2):
            pixel = at + tap * ORIENTATIONS
            odd += simd.spread(across, weights + tap) * simd.load(pixels, pixel)
            even += simd.spread(across, weights + tap + 1) * simd.load(pixels, pixel + ORIENTATIONS)
        simd.store(cells, (row * len(lefts) + cell) * ORIENTATIONS, even + odd)
