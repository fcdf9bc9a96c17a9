"""A pixel's response in eight channels, for eight pixels at a time. Edge pixels repeat beyond the border.

Edges   The gradient's magnitude, shared by its angle between the two nearest of eight directions. They run
        from the x axis round towards the y axis.
Ridges  The Hessian's eigenvalues: λ₁ where it is positive (a dark line), then −λ₂ where that is (a bright
        one). Each is shared between the two nearest of four directions of λ₁'s eigenvector.
"""

import math

import numpy as np

from bovw import simd
from bovw.imaging.gradients import CENTRAL, arctangent, gradient_row
from bovw.jit import inlined

CHANNELS = simd.WIDTH


@inlined
def derive_row(image: np.ndarray, y: int, ridges: bool, derivatives: np.ndarray) -> None:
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
def strengths(derivatives: np.ndarray, x: int, ridges: bool) -> tuple[simd.Lanes, simd.Lanes]:
    """Return the length of (u, v), and its angle from the nearest axis in the channels' steps."""
    u = simd.absolute(simd.load(derivatives, x))
    v = simd.absolute(simd.load(derivatives, derivatives.shape[1] + x))
    angle = arctangent(simd.minimum(u, v) / simd.maximum(simd.maximum(u, v), simd.splat(1e-30)))
    return simd.sqrt(u * u + v * v), simd.minimum(angle * ((2 if ridges else 4) / math.pi), simd.splat(1))


@inlined
def soft_bins(derivatives: np.ndarray, x: int, ridges: bool, found: tuple[simd.Lanes, ...]) -> simd.Lanes:
    """Return a vector for each channel, from what `strengths` found for these pixels."""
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
