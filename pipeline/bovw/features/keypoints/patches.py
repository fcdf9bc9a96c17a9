"""The gradients around a keypoint, as both its orientation and its descriptor need them.

A patch is a turned square. Its pixels are first packed into long rows, so that the arithmetic on them is
one loop that vectorises, however short the runs of the square are.
"""

import math

import numpy as np

from bovw import simd
from bovw.features.keypoints.scale_space import nearest_layer
from bovw.imaging.gradients import central_lanes, direction
from bovw.jit import inlined, kernel

#: The rows of a patch. U and V run from −1 to 1, along the keypoint's direction and across it. WEIGHT is the
#: gradient's magnitude under a Gaussian window, and TURNS is its direction from the keypoint's, in [0, 1].
U, V, WEIGHT, TURNS = range(4)


@inlined
def empty_patch(octave: np.ndarray, points: np.ndarray, half_side: float) -> np.ndarray:
    """Make room for the largest of the patches that reach `half_side` · σ from `points`."""
    largest = 0.0
    for i in range(len(points)):
        largest = max(largest, points[i, 2])
    side = int(2 * math.sqrt(2) * half_side * largest) + 2
    return np.empty((4, min(side, octave.shape[1]) * min(side, octave.shape[2]) + simd.WIDTH), np.float32)


@kernel
def sample_patch(
    octave: np.ndarray, point: np.ndarray, angle: float, half_side: float, window: float, patch: np.ndarray
) -> int:
    """Fill `patch` for a point (x, y, σ), and return its number of pixels.

    `half_side`, and `window`, the Gaussian's deviation, are multiples of σ.
    """
    count = _pack(octave, point, angle, half_side * point[2], patch)
    falloff, own_turns = np.float32((half_side / window) ** 2 / 2), np.float32(angle / (2 * math.pi))
    us, vs, weights, turns = patch[U], patch[V], patch[WEIGHT], patch[TURNS]
    for i in range(count):
        dx, dy = weights[i], turns[i]
        weights[i] = np.sqrt(dx * dx + dy * dy) * _decay(falloff * (us[i] * us[i] + vs[i] * vs[i]))
        turn = direction(dy, dx) * np.float32(1 / (2 * math.pi)) - own_turns
        turns[i] = turn - np.floor(turn)
    return count


@inlined
def _pack(octave: np.ndarray, point: np.ndarray, angle: float, reach: float, patch: np.ndarray) -> int:
    """Write (u, v, dx, dy) for the square's pixels. Each run overwrites the spare lanes of the last one.

    Spare lanes can be read past the end of a layer, which is why the last layer is never sampled.
    """
    _, height, width = octave.shape
    x, y, room = np.float64(point[0]), np.float64(point[1]), patch.shape[1]
    origin = nearest_layer(point[2]) * height * width
    cos, sin = math.cos(angle), math.sin(angle)
    # With a floor under both, a side that is parallel to the rows needs no case of its own.
    by_cos, by_sin = 1 / math.copysign(max(abs(cos), 1e-9), cos), 1 / math.copysign(max(abs(sin), 1e-9), sin)
    extent = reach * (abs(cos) + abs(sin))
    u_step, v_step = simd.splat(cos / reach), simd.splat(-sin / reach)
    count = 0
    for row in range(max(math.ceil(y - extent), 1), min(math.floor(y + extent), height - 2) + 1):
        u_zero, v_zero = -(row - y) * sin * by_cos, (row - y) * cos * by_sin
        left = max(u_zero - reach * abs(by_cos), v_zero - reach * abs(by_sin))
        right = min(u_zero + reach * abs(by_cos), v_zero + reach * abs(by_sin))
        first, stop = max(math.ceil(x + left), 1), min(math.floor(x + right), width - 2) + 1
        u_row, v_row = simd.splat((row - y) * sin / reach), simd.splat((row - y) * cos / reach)
        for column in range(first, stop, simd.WIDTH):
            at, across = count + column - first, simd.ramp() + simd.splat(column - x)
            dx, dy = central_lanes(octave, origin + row * width + column, width)
            simd.store(patch, U * room + at, simd.fma(across, u_step, u_row))
            simd.store(patch, V * room + at, simd.fma(across, v_step, v_row))
            simd.store(patch, WEIGHT * room + at, dx)
            simd.store(patch, TURNS * room + at, dy)
        count += max(stop - first, 0)
    return count


@inlined
def _decay(t: np.float32) -> np.float32:
    """exp(−t) for t in [0, 9], within 1e-4: a short series for exp(−t / 16), squared four times."""
    s = t * np.float32(1 / 16)
    value = np.float32(1) - s * (np.float32(1) - s * (np.float32(1 / 2) - s * np.float32(1 / 6)))
    for _ in range(4):
        value *= value
    return value
