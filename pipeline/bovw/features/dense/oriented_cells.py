"""The mean response of each cell of a grid, in eight channels: of edges, or of ridges.

Rows of pixels are pooled downwards into bands, one for each row of cells, and each finished band is pooled
across. So no full-size map is ever filtered or stored.
"""

import numpy as np

from bovw import simd
from bovw.features.dense.grid import Axis
from bovw.features.dense.responses import CHANNELS, derive_row, soft_bins, strengths
from bovw.jit import inlined, kernel

# A band is a row of tiles, each one vector of eight pixels for every channel.
_TILE = CHANNELS * simd.WIDTH
_NO_WEIGHT = np.float32(0)


@kernel
def pool_responses(image: np.ndarray, ridges: bool, down: Axis, across: Axis) -> np.ndarray:
    """Return (rows of cells, columns of cells, 8)."""
    (_, tops, vertical), (_, lefts, horizontal) = down, across
    taps, width = vertical.shape[1], -(-image.shape[1] // simd.WIDTH) * simd.WIDTH
    cells = np.empty((len(tops), len(lefts), CHANNELS), np.float32)
    derivatives = np.zeros((3, width + simd.WIDTH), np.float32)
    slots, size = _most_under_way(tops, taps) + 1, width * CHANNELS
    bands, pixels = np.zeros(slots * size, np.float32), np.empty(size, np.float32)
    first = last = 0
    for y in range(tops[-1] + taps):
        while last < len(tops) and tops[last] <= y:
            last += 1
        if first == last:
            continue
        derive_row(image, y, ridges, derivatives)
        for row in range(first, last, 2):
            starts = row % slots * size, (row + 1) % slots * size
            lower = vertical[row + 1, y - tops[row + 1]] if row + 1 < last else _NO_WEIGHT
            weights = vertical[row, y - tops[row]], lower
            # A constant at each call keeps the choice out of the inner loop.
            if ridges:
                _add_row(derivatives, True, bands, starts, weights)
            else:
                _add_row(derivatives, False, bands, starts, weights)
        while first < last and tops[first] + taps == y + 1:
            _take_band(bands, first % slots * size, pixels)
            _pool_across(pixels, lefts, horizontal, cells, first)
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
    derivatives: np.ndarray,
    ridges: bool,
    bands: np.ndarray,
    starts: tuple[int, int],
    weights: tuple[np.float32, np.float32],
) -> None:
    """Add a row of pixels to two bands at once, since on most grids it lies in just two."""
    ahead = strengths(derivatives, 0, ridges)
    for x in range(0, derivatives.shape[1] - simd.WIDTH, simd.WIDTH):
        channels = soft_bins(derivatives, x, ridges, ahead)
        # One step ahead, so that the sums below need not wait for a division and a root.
        ahead = strengths(derivatives, x + simd.WIDTH, ridges)
        for band in range(2):
            for channel in range(CHANNELS):
                at = starts[band] + x * CHANNELS + channel * simd.WIDTH
                simd.store(bands, at, simd.load(bands, at) + weights[band] * channels[channel])


@inlined
def _take_band(bands: np.ndarray, start: int, pixels: np.ndarray) -> None:
    """Move a band to `pixels`, one vector of channels per pixel, and leave zeros for the next."""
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
        at, weights = lefts[cell] * CHANNELS, cell * taps
        # The number of taps is odd. Two sums halve the wait for each multiplication.
        even, odd = simd.spread(across, weights) * simd.load(pixels, at), simd.splat(0)
        for tap in range(1, taps, 2):
            pixel = at + tap * CHANNELS
            odd += simd.spread(across, weights + tap) * simd.load(pixels, pixel)
            even += simd.spread(across, weights + tap + 1) * simd.load(pixels, pixel + CHANNELS)
        simd.store(cells, (row * len(lefts) + cell) * CHANNELS, even + odd)
