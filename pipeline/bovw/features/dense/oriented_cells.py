"""The mean response of each cell of a grid, in eight channels: of edges, or of ridges.

Edges   The gradient's magnitude, shared by its angle between the two nearest of eight directions. They run
        from the x axis round towards the y axis.
Ridges  The Hessian's eigenvalues: λ₁ where it is positive (a dark line), then −λ₂ where that is (a bright
        one). Each is shared between the two nearest of four directions of λ₁'s eigenvector.

Rows of pixels are pooled downwards into bands, one for each row of cells, and each finished band is pooled
across. So no full-size map is ever filtered or stored. Edge pixels repeat beyond the border.
"""

import math

import numpy as np

from bovw import simd
from bovw.features.dense.grid import Axis
from bovw.imaging.gradients import CENTRAL, arctangent, gradient_row
from bovw.jit import inlined, kernel

CHANNELS = simd.WIDTH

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
        _derive_row(image, y, ridges, derivatives)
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
    ahead = _strengths(derivatives, 0, ridges)
    for x in range(0, derivatives.shape[1] - simd.WIDTH, simd.WIDTH):
        channels = _soft_bins(derivatives, x, ridges, ahead)
        # One step ahead, so that the sums below need not wait for a division and a root.
        ahead = _strengths(derivatives, x + simd.WIDTH, ridges)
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


@inlined
def _derive_row(image: np.ndarray, y: int, ridges: bool, derivatives: np.ndarray) -> None:
    """Write dx and dy, or for ridges dxx − dyy, 2 dxy and dxx + dyy. The first two are a vector (u, v)."""
    if not ridges:
        gradient_row(image, y, CENTRAL, derivatives[0], derivatives[1])
        return
    rows, last = (image[max(y - 1, 0)], image[y], image[min(y + 1, len(image) - 1)]), image.shape[1] - 1
    us, vs, traces = derivatives[0], derivatives[1], derivatives[2]
    for x in range(last - 1):
        us[x + 1], vs[x + 1], traces[x + 1] = _hessian(rows, x, x + 1, x + 2)
    for x in (0, last):
        us[x], vs[x], traces[x] = _hessian(rows, max(x - 1, 0), x, min(x + 1, last))


@inlined
def _hessian(rows: tuple[np.ndarray, ...], left: int, x: int, right: int) -> tuple[np.float32, ...]:
    """By Sobel's second differences. Taken from the centre first, a flat image gives exactly 0."""
    above, here, below = rows
    falling = (above[left] - here[x]) + (below[right] - here[x])
    rising = (above[right] - here[x]) + (below[left] - here[x])
    half = np.float32(0.5)
    difference = (here[left] - above[x]) + (here[right] - below[x])
    return difference, half * (falling - rising), half * (falling + rising)


@inlined
def _strengths(derivatives: np.ndarray, x: int, ridges: bool) -> tuple[simd.Lanes, simd.Lanes]:
    """Return the length of (u, v), and its angle from the nearest axis in the channels' steps."""
    u = simd.absolute(simd.load(derivatives, x))
    v = simd.absolute(simd.load(derivatives, derivatives.shape[1] + x))
    angle = arctangent(simd.minimum(u, v) / simd.maximum(simd.maximum(u, v), simd.splat(1e-30)))
    return simd.sqrt(u * u + v * v), simd.minimum(angle * ((2 if ridges else 4) / math.pi), simd.splat(1))


@inlined
def _soft_bins(derivatives: np.ndarray, x: int, ridges: bool, found: tuple[simd.Lanes, ...]) -> simd.Lanes:
    """Return a vector for each channel, from what `_strengths` found for these pixels."""
    (length, off_axis), width, zero = found, derivatives.shape[1], simd.splat(0)
    u, v = simd.load(derivatives, x), simd.load(derivatives, width + x)
    if ridges:
        # (u, v) turns twice as fast as the eigenvector, so its four half-axes are the four directions.
        upright = simd.where_greater(simd.absolute(v), simd.absolute(u), 1 - off_axis, off_axis)
        (a, c), (b, d) = _parted(u, zero, 1 - upright), _parted(v, zero, upright)
        trace = simd.load(derivatives, 2 * width + x)
        dark, bright = simd.maximum(length + trace, zero) * 0.5, simd.maximum(length - trace, zero) * 0.5
        return dark * a, dark * b, dark * c, dark * d, bright * a, bright * b, bright * c, bright * d
    upright, level = _parted(simd.absolute(v), simd.absolute(u), length * (1 - off_axis))
    (right, left), (down, up) = _parted(u, zero, level), _parted(v, zero, upright)
    rightward, leftward = _parted(u, zero, length * off_axis)
    (down_right, up_right), (down_left, up_left) = _parted(v, zero, rightward), _parted(v, zero, leftward)
    return right, down_right, down, down_left, left, up_left, up, up_right


@inlined
def _parted(a: simd.Lanes, b: simd.Lanes, values: simd.Lanes) -> tuple[simd.Lanes, simd.Lanes]:
    """The values where a > b, and the rest, each with zeros in the other lanes."""
    zero = simd.splat(0)
    return simd.where_greater(a, b, values, zero), simd.where_greater(a, b, zero, values)
