"""The separable filter under every blur, pyramid and window.

An output row is made in two passes, each a weighted sum of shifted runs of memory: down the columns into
one line, then along that line. No intermediate image exists, so the work stays in the cache.
"""

import numpy as np

from bovw import simd
from bovw.imaging.arrays import check_finite
from bovw.imaging.borders import ZERO, border_sources, fill_margins
from bovw.jit import inlined, kernel

LEAST_WIDTH = 2 * simd.WIDTH

_BLOCK = 8 * simd.WIDTH
_Four = tuple[simd.Lanes, simd.Lanes, simd.Lanes, simd.Lanes]


def separable(
    image: np.ndarray,
    down: np.ndarray,
    across: np.ndarray,
    border: int,
    *,
    step: int = 1,
    out: np.ndarray | None = None,
) -> np.ndarray:
    """Correlate with the outer product of two float32 kernels of odd length, at every `step`-th pixel.

    NaN or infinity in a pixel that the kernel meets raises InputError.
    """
    if out is None:
        height, width = image.shape
        out = np.empty((-(-height // step), -(-width // step)), np.float32)
    if step == 1 and len(down) > 3 and len(image) >= 4 and image.shape[1] >= LEAST_WIDTH:
        check_finite(filter_in_fours(image, down, across, border, out))
    else:
        check_finite(filter_rows(image, down, across, border, step, out))
    return out


@kernel
def filter_in_fours(
    image: np.ndarray, down: np.ndarray, across: np.ndarray, border: int, out: np.ndarray
) -> bool:
    """`filter_rows` with no step. Four output rows need nearly the same input rows, and read them once.

    The image must have four rows, and LEAST_WIDTH columns.
    """
    (height, width), radius = image.shape, len(across) // 2
    rows, columns = border_sources(height, len(down) // 2, border), border_sources(width, radius, border)
    starts, weights = np.empty(len(down) + 3, np.intp), np.zeros((len(down) + 3, 4), np.float32)
    lines, shifts = np.empty((4, len(columns)), np.float32), np.arange(len(across))
    poison = np.float32(0)
    for group in range(0, height, 4):
        top = min(group, height - 4)
        for k in range(len(starts)):
            starts[k] = max(rows[top + k], 0) * width
        for i in range(4 if group == 0 or border == ZERO else 0):
            for tap in range(len(down)):
                weights[i + tap, i] = down[tap] if rows[top + i + tap] >= 0 else 0
        _four_weighted_sums(image, starts, weights, lines, radius, width)
        for i in range(4):
            fill_margins(lines[i], columns, radius)
        for i in range(4):
            poison += weighted_sum(lines[i], shifts, across, out, (top + i) * width, width)
    return poison == 0


@kernel
def filter_rows(
    image: np.ndarray, down: np.ndarray, across: np.ndarray, border: int, step: int, out: np.ndarray
) -> bool:
    """Fill `out`, and say whether all of it is finite."""
    height, width = image.shape
    radius = len(across) // 2
    rows = border_sources(height, len(down) // 2, border)
    columns = border_sources(width, radius, border)
    starts, weights = np.empty(len(down), np.intp), np.empty(len(down), np.float32)
    # With a step, the line is split into `step` phases, in which the pixels that a weight meets are adjacent.
    length = -(-len(columns) // step)
    line = np.zeros(step * length, np.float32)
    phases = line if step == 1 else np.empty_like(line)
    shifts = np.empty(len(across), np.intp)
    for tap in range(len(across)):
        shifts[tap] = tap % step * length + tap // step
    poison = np.float32(0)
    for y in range(len(out)):
        for tap in range(len(down)):
            row = rows[y * step + tap]
            starts[tap] = max(row, 0) * width
            weights[tap] = down[tap] if row >= 0 else 0
        weighted_sum(image, starts, weights, line, radius, width)
        fill_margins(line, columns, radius)
        if step == 2:  # A constant stride vectorises.
            _deinterleave(line, 2, length, phases)
        elif step > 2:
            _deinterleave(line, step, length, phases)
        poison += weighted_sum(phases, shifts, across, out, y * out.shape[1], out.shape[1])
    return poison == 0


@inlined
def _deinterleave(line: np.ndarray, step: int, length: int, phases: np.ndarray) -> None:
    for x in range(length):
        for phase in range(step):
            phases[np.uintp(phase * length + x)] = line[np.uintp(x * step + phase)]


@inlined
def weighted_sum(
    source: np.ndarray, starts: np.ndarray, weights: np.ndarray, out: np.ndarray, at: int, count: int
) -> np.float32:
    """Set out[at + x] = Σ weights[k] · source[starts[k] + x] for x < count, with flat indices.

    Return 0, or NaN if a sum was not finite. The last vectors overlap earlier ones, so no tail is left.
    """
    zero = poison = simd.splat(0)
    done = count - count % _BLOCK
    for x in range(0, done, _BLOCK):
        # Eight sums in registers hide the latency of a multiply-add.
        low = high = (zero, zero, zero, zero)
        for k in range(len(weights)):
            low = _add_four(source, starts[k] + x, (0, 8, 16, 24), simd.spread(weights, k), low)
            high = _add_four(source, starts[k] + x, (32, 40, 48, 56), simd.spread(weights, k), high)
        poison += _store_four(out, at + x, (0, 8, 16, 24), low)
        poison += _store_four(out, at + x, (32, 40, 48, 56), high)
    last = count - simd.WIDTH
    for x in range(done, count if last >= 0 else 0, _BLOCK // 2):
        places = min(x, last), min(x + 8, last), min(x + 16, last), min(x + 24, last)
        sums = (zero, zero, zero, zero)
        for k in range(len(weights)):
            sums = _add_four(source, starts[k], places, simd.spread(weights, k), sums)
        poison += _store_four(out, at, places, sums)
    for x in range(count if last < 0 else 0):
        value = zero
        for k in range(len(weights)):
            value = simd.fma(simd.spread(weights, k), simd.spread(source, starts[k] + x), value)
        out.flat[at + x] = simd.highest(value)
        poison += value * zero
    return simd.total(poison)


@inlined
def _four_weighted_sums(
    source: np.ndarray, starts: np.ndarray, weights: np.ndarray, lines: np.ndarray, at: int, count: int
) -> None:
    """`weighted_sum` into four lines at once. Line i weighs run k by weights[k, i]."""
    zero, length = simd.splat(0), lines.shape[1]
    places = 0, length, 2 * length, 3 * length
    for block in range(0, count, 2 * simd.WIDTH):
        x = min(block, count - 2 * simd.WIDTH)
        left = right = (zero, zero, zero, zero)
        for k in range(len(starts)):
            left = _add_to_four_lines(simd.load(source, starts[k] + x), weights, 4 * k, left)
            right = _add_to_four_lines(simd.load(source, starts[k] + x + simd.WIDTH), weights, 4 * k, right)
        _store_four(lines, at + x, places, left)
        _store_four(lines, at + x + simd.WIDTH, places, right)


@inlined
def _add_to_four_lines(values: simd.Lanes, weights: np.ndarray, first: int, sums: _Four) -> _Four:
    return (
        simd.fma(simd.spread(weights, first), values, sums[0]),
        simd.fma(simd.spread(weights, first + 1), values, sums[1]),
        simd.fma(simd.spread(weights, first + 2), values, sums[2]),
        simd.fma(simd.spread(weights, first + 3), values, sums[3]),
    )


@inlined
def _add_four(
    source: np.ndarray, start: int, places: tuple[int, ...], weight: simd.Lanes, sums: _Four
) -> _Four:
    return (
        simd.fma(weight, simd.load(source, start + places[0]), sums[0]),
        simd.fma(weight, simd.load(source, start + places[1]), sums[1]),
        simd.fma(weight, simd.load(source, start + places[2]), sums[2]),
        simd.fma(weight, simd.load(source, start + places[3]), sums[3]),
    )


@inlined
def _store_four(out: np.ndarray, at: int, places: tuple[int, ...], sums: _Four) -> simd.Lanes:
    """Store the sums, and return zeros if they are finite."""
    for i in range(4):
        simd.store(out, at + places[i], sums[i])
    return (sums[0] + sums[1] + (sums[2] + sums[3])) * simd.splat(0)
