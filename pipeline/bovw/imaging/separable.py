"""The separable filter under every blur, pyramid and window.

An output row is made in two passes, each a weighted sum of shifted runs of memory: down the columns into
one line, then along that line. No intermediate image exists, so the work stays in the cache.
"""

import numpy as np

from bovw import simd
from bovw.imaging.arrays import check_finite
from bovw.imaging.borders import border_sources, fill_margins
from bovw.jit import inlined, kernel

_BLOCK = 8 * simd.WIDTH


def separable(
    image: np.ndarray,
    down: np.ndarray,
    across: np.ndarray,
    border: int,
    *,
    step: int = 1,
    out: np.ndarray | None = None,
) -> np.ndarray:
    """Correlate with the outer product of two float32 kernels of odd length, at every `step`-th pixel."""
    if out is None:
        height, width = image.shape
        out = np.empty((-(-height // step), -(-width // step)), np.float32)
    check_finite(_filter_rows(image, down, across, border, step, out))
    return out


@kernel
def _filter_rows(
    image: np.ndarray, down: np.ndarray, across: np.ndarray, border: int, step: int, out: np.ndarray
) -> bool:
    """Fill `out`, and say whether the image was finite."""
    height, width = image.shape
    radius = len(across) // 2
    rows = border_sources(height, len(down) // 2, border)
    columns = border_sources(width, radius, border)
    shifts = np.arange(len(across))
    starts, weights = np.empty(len(down), np.intp), np.empty(len(down), np.float32)
    line, full_row = np.empty(len(columns), np.float32), np.empty((1, width), np.float32)
    poison = np.float32(0)
    for y in range(len(out)):
        for tap in range(len(down)):
            row = rows[y * step + tap]
            starts[tap] = max(row, 0) * width
            weights[tap] = down[tap] if row >= 0 else 0
        poison += weighted_sum(image, starts, weights, line, radius, width)
        fill_margins(line, columns, radius)
        weighted_sum(line, shifts, across, out if step == 1 else full_row, y * width * (step == 1), width)
        if step == 2:  # A constant stride vectorises.
            _subsample(full_row[0], 2, out[y])
        elif step > 2:
            _subsample(full_row[0], step, out[y])
    return poison == 0


@inlined
def _subsample(row: np.ndarray, step: int, out: np.ndarray) -> None:
    for x in range(len(out)):
        out[x] = row[np.uintp(x * step)]


@inlined
def weighted_sum(
    source: np.ndarray, starts: np.ndarray, weights: np.ndarray, out: np.ndarray, at: int, count: int
) -> np.float32:
    """Set out[at + x] = Σ weights[k] · source[starts[k] + x] for x < count, with flat indices.

    Return 0, or NaN if a sum was not finite. The last block overlaps the one before it, so no tail is left.
    """
    zero = poison = simd.splat(0)
    if count >= _BLOCK:
        for block in range(0, count, _BLOCK):
            x = min(block, count - _BLOCK)
            # Eight sums in registers hide the latency of a multiply-add.
            a = b = c = d = e = f = g = h = zero
            for k in range(len(weights)):
                weight, start = simd.spread(weights, k), starts[k] + x
                a = simd.fma(weight, simd.load(source, start), a)
                b = simd.fma(weight, simd.load(source, start + 8), b)
                c = simd.fma(weight, simd.load(source, start + 16), c)
                d = simd.fma(weight, simd.load(source, start + 24), d)
                e = simd.fma(weight, simd.load(source, start + 32), e)
                f = simd.fma(weight, simd.load(source, start + 40), f)
                g = simd.fma(weight, simd.load(source, start + 48), g)
                h = simd.fma(weight, simd.load(source, start + 56), h)
            _store_four(out, at + x, a, b, c, d)
            _store_four(out, at + x + 32, e, f, g, h)
            poison = simd.fma(((a + b) + (c + d)) + ((e + f) + (g + h)), zero, poison)
        return simd.total(poison)
    stride = simd.WIDTH if count >= simd.WIDTH else 1
    for block in range(0, count, stride):
        x = min(block, count - stride)
        a = zero
        for k in range(len(weights)):
            values = simd.load(source, starts[k] + x) if stride > 1 else simd.spread(source, starts[k] + x)
            a = simd.fma(simd.spread(weights, k), values, a)
        if stride > 1:
            simd.store(out, at + x, a)
        else:
            out.flat[at + x] = simd.highest(a)
        poison = simd.fma(a, zero, poison)
    return simd.total(poison)


@inlined
def _store_four(out: np.ndarray, at: int, a: simd.Lanes, b: simd.Lanes, c: simd.Lanes, d: simd.Lanes) -> None:
    simd.store(out, at, a)
    simd.store(out, at + 8, b)
    simd.store(out, at + 16, c)
    simd.store(out, at + 24, d)
