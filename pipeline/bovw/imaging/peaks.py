"""Non-maximum suppression, for corners, Hough lines and SIFT's extrema."""

import numpy as np

from bovw import simd
from bovw.jit import inlined, kernel


def strongest_peaks(values: np.ndarray, threshold: float, down: int, across: int) -> np.ndarray:
    """The (row, column) of each peak of a 2-D array, the highest first. See `find_peaks`."""
    peaks = find_peaks(values[None], float(threshold), (0, int(down), int(across)), False)[:, 1:]
    return peaks[np.argsort(-values[peaks[:, 0], peaks[:, 1]], kind="stable")]


@kernel
def find_peaks(
    values: np.ndarray, threshold: float, reach: tuple[int, int, int], troughs: bool
) -> np.ndarray:
    """The (layer, row, column) of each value above `threshold` that is the highest within `reach`.

    With `troughs`, also those below −threshold that are the lowest. Of equal neighbours the first wins.
    No peak lies in the outermost rows and columns, nor within reach[0] of the outermost layers.
    """
    layers, height, width = values.shape
    flat = values.reshape(-1)
    # Two peaks of one sign never touch.
    found = np.empty((2 * layers * (height // 2) * (width // 2), 3), np.int32)
    count = 0
    for layer in range(reach[0], layers - reach[0]):
        origin = layer * height * width
        stop = origin + (height - 1) * width - 1
        for start in range(origin + width + 1, stop, simd.WIDTH):
            if start + simd.WIDTH <= stop:
                candidates = _candidates(flat, start, width, np.float32(threshold), troughs)
            else:
                candidates = (1 << (stop - start)) - 1
            while candidates:
                at = start + simd.first_lane(candidates)
                candidates &= candidates - 1
                y, x = divmod(at - origin, width)
                sign = np.float32(-1 if troughs and flat[at] < 0 else 1)
                possible = 0 < x < width - 1 and sign * flat[at] > np.float32(threshold)
                if possible and _wins(values, layer, y, x, reach, sign):
                    found[count, 0], found[count, 1], found[count, 2] = layer, y, x
                    count += 1
    return found[:count].copy()


@inlined
def _candidates(flat: np.ndarray, at: int, width: int, threshold: np.float32, troughs: bool) -> int:
    """A bit for each of eight pixels that beats the threshold and its 3×3 square. Few do."""
    sign = simd.splat(1)
    centre = simd.load(flat, at)
    if troughs:
        sign = simd.where_greater(simd.splat(0), centre, simd.splat(-1), sign)
    earlier, later = simd.splat(threshold), simd.splat(threshold)
    for offset in (1, width - 1, width, width + 1):
        earlier = simd.maximum(earlier, sign * simd.load(flat, at - offset))
        later = simd.maximum(later, sign * simd.load(flat, at + offset))
    return simd.greater_bits(sign * centre, earlier) & ~simd.greater_bits(later, sign * centre)


@inlined
def _wins(
    values: np.ndarray, layer: int, y: int, x: int, reach: tuple[int, int, int], sign: np.float32
) -> bool:
    _, height, width = values.shape
    peak = sign * values[layer, y, x]
    ties = 0
    for s in range(layer - reach[0], layer + reach[0] + 1):
        for row in range(max(y - reach[1], 0), min(y + reach[1] + 1, height)):
            for column in range(max(x - reach[2], 0), min(x + reach[2] + 1, width)):
                value = sign * values[s, row, column]
                if value > peak or (ties == 0 and value == peak and (s, row, column) != (layer, y, x)):
                    return False
                ties += value == peak
    return True
