"""Whether two sketches show one view: lay one detail map over the other, and compare their gradients.

With G the scatter matrix of the gradients of the maps' sum, and D that of their difference, the agreement is
(1 − λ) / (1 + λ) for the largest λ with det(D − λG) = 0. That is the correlation of the gradients in the
direction in which it is lowest, so two horizons, or two sets of stripes, do not agree for their lines alone.

√det G measures the evidence: the less there is, the closer the agreement must be. It must also be closer for
tiny pictures, enlarged or not. Those are often outlines on a plain ground, and one class's look much alike.

The map is refined by the Gauss–Newton steps of Lucas and Kanade (1981).
"""

import math

import numpy as np

from bovw import simd
from bovw.jit import inlined, kernel
from bovw.search.alignment import by_frames, by_keypoints, solved
from bovw.search.sketch import detail_of
from bovw.search.thumbnail import PIXELS

# The agreement may fall short of 1 by the evidence over this, and by no more than _MOST_SHORTFALL.
_AMPLE_EVIDENCE, _MOST_SHORTFALL = 900.0, 0.25
# √det G over the sum of squares is at least this in a photograph, and less in an enlarged tiny picture.
_SHARP = 0.34
# As a share of the smaller view.
_LEAST_OVERLAP = 0.3
_MOST_ZOOM = 4.0
# Mere outlines do not share many keypoints, so with that many a picture may be as blurred as it likes.
_LEAST_INLIERS, _MANY_INLIERS = 2, 12
_REFINEMENTS = 3
# An agreement under this is not worth refining.
_HOPELESS = 0.1


@kernel
def agreements(words: np.ndarray, starts: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    """Return the agreement, up to 1, of each pair of sketches that is related, and 0 for the others."""
    found = np.zeros(len(pairs))
    for i in range(len(pairs)):
        a, b = pairs[i, 0], pairs[i, 1]
        first, second = words[starts[a] : starts[a + 1]], words[starts[b] : starts[b + 1]]
        (affine, alike), inliers = by_frames(first, second), 0
        if alike:
            found[i] = _agreement(detail_of(first), detail_of(second), affine, inliers)
        if not found[i]:
            affine, inliers = by_keypoints(first, second)
            if inliers >= _LEAST_INLIERS:
                found[i] = _agreement(detail_of(first), detail_of(second), affine, inliers)
    return found


@kernel
def _agreement(fixed: np.ndarray, moving: np.ndarray, affine: np.ndarray, inliers: int) -> float:
    """Refine the map by Lucas and Kanade's steps until the detail agrees well enough. Else return 0."""
    growth = abs(affine[0, 0] * affine[1, 1] - affine[0, 1] * affine[1, 0])
    if not _MOST_ZOOM**-2 < growth < _MOST_ZOOM**2:
        return 0.0
    if growth < 1:
        fixed, moving, affine, growth = moving, fixed, _inverse(affine), 1 / growth
    # The closer view shows finer detail than the other can have.
    moving = _blurred(moving, (growth - 1) / 2)
    least_overlap = _LEAST_OVERLAP * min(fixed.size, moving.size / growth)
    trust = min(4 * max(fixed.size, moving.size) / PIXELS, 1.0) ** 0.75
    for step in range(_REFINEMENTS + 1):
        both, gap, inside, overlap = _overlaid(fixed, moving, affine)
        shared, apart = _scatter(both, inside, fixed.shape[1]), _scatter(gap, inside, fixed.shape[1])
        determinant = shared[0] * shared[2] - shared[1] ** 2
        if overlap < least_overlap or not determinant > 1:
            break
        middle = (shared[0] * apart[2] + shared[2] * apart[0] - 2 * shared[1] * apart[1]) / (2 * determinant)
        worst = middle + math.sqrt(max(middle**2 - (apart[0] * apart[2] - apart[1] ** 2) / determinant, 0))
        agreement, evidence = (1 - worst) / (1 + worst), math.sqrt(determinant)
        sharpness = 1.0
        if inliers < _MANY_INLIERS:
            sharpness = min(evidence / float(_dot(both, both * inside)) / _SHARP, 1.0)
        if 1 - agreement <= min(trust * evidence / _AMPLE_EVIDENCE, _MOST_SHORTFALL) * sharpness**2:
            return agreement
        if step == _REFINEMENTS or agreement < _HOPELESS:
            break
        affine = _refined(affine, both, gap, inside, fixed.shape[1])
    return 0.0


@inlined
def _inverse(affine: np.ndarray) -> np.ndarray:
    determinant, inverse = affine[0, 0] * affine[1, 1] - affine[0, 1] * affine[1, 0], np.empty((2, 3))
    inverse[0, 0], inverse[0, 1] = affine[1, 1] / determinant, -affine[0, 1] / determinant
    inverse[1, 0], inverse[1, 1] = -affine[1, 0] / determinant, affine[0, 0] / determinant
    for axis in range(2):
        inverse[axis, 2] = -inverse[axis, 0] * affine[0, 2] - inverse[axis, 1] * affine[1, 2]
    return inverse


@kernel
def _blurred(detail: np.ndarray, variance: float) -> np.ndarray:
    """Apply kernels of three taps, whose variances add up."""
    width, values = detail.shape[1], detail.reshape(-1)
    while variance > 0.05:
        side = np.float32(min(variance, 0.5) / 2)
        variance -= 0.5
        for stride in (1, width):
            before, at, after = values[: -2 * stride], values[stride:-stride], values[2 * stride :]
            values = values.copy()
            out = values[stride:-stride]
            for i in range(len(out)):
                out[i] = at[i] + side * (before[i] + after[i] - at[i] - at[i])
    return values.reshape(detail.shape)


@kernel
def _overlaid(
    fixed: np.ndarray, moving: np.ndarray, affine: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray, int]:
    """Warp `moving`, and give it the strength of `fixed`.

    Return, row after row: half their sum, half their difference, and 1 where both cover a sample and its four
    neighbours. Then the number of samples that both cover.
    """
    (height, width), (rows, columns) = fixed.shape, moving.shape
    size, ours, source = fixed.size, fixed.reshape(-1), moving.reshape(-1)
    warped, covered = np.zeros(size, np.float32), np.zeros(size, np.float32)
    for y in range(height):
        for x in range(width):
            u = affine[0, 0] * x + affine[0, 1] * y + affine[0, 2]
            v = affine[1, 0] * x + affine[1, 1] * y + affine[1, 2]
            if 0 <= u < columns - 1 and 0 <= v < rows - 1:
                at, to = np.uintp(int(v) * columns + int(u)), np.uintp(y * width + x)
                right, down, one = np.float32(u - int(u)), np.float32(v - int(v)), np.uintp(1)
                below = at + np.uintp(columns)
                upper = source[at] + right * (source[at + one] - source[at])
                lower = source[below] + right * (source[below + one] - source[below])
                warped[to], covered[to] = upper + down * (lower - upper), 1
    our_energy = their_energy = overlap = np.float32(0)
    for i in range(size):
        our_energy += ours[i] * ours[i] * covered[i]
        their_energy += warped[i] * warped[i]
        overlap += covered[i]
    gain, half = np.sqrt(our_energy / (their_energy + np.float32(1e-9))), np.float32(0.5)
    # Spare zeros at the end let whole vectors be read.
    maps = np.zeros((3, size + simd.WIDTH), np.float32)
    both, gap, inside = maps[0], maps[1], maps[2]
    for i in range(size):
        both[i], gap[i] = half * (ours[i] + gain * warped[i]), half * (ours[i] - gain * warped[i])
    for y in range(1, height - 1):
        over, line, under = covered[(y - 1) * width :], covered[y * width :], covered[(y + 1) * width :]
        out = inside[y * width :]
        for x in range(1, width - 1):
            out[x] = over[x] * under[x] * line[x - 1] * line[x + 1]
    return both, gap, inside, int(overlap)


@inlined
def _slopes(values: np.ndarray, inside: np.ndarray, at: int, width: int) -> tuple[simd.Lanes, simd.Lanes]:
    weight = simd.load(inside, at) * simd.splat(0.5)
    across = simd.load(values, at + 1) - simd.load(values, at - 1)
    return across * weight, (simd.load(values, at + width) - simd.load(values, at - width)) * weight


@kernel
def _scatter(values: np.ndarray, inside: np.ndarray, width: int) -> tuple[float, float, float]:
    """Σ dx², Σ dx · dy and Σ dy²."""
    xx = xy = yy = simd.splat(0)
    for at in range(width, len(values) - simd.WIDTH - width, simd.WIDTH):
        dx, dy = _slopes(values, inside, at, width)
        xx, xy, yy = simd.fma(dx, dx, xx), simd.fma(dx, dy, xy), simd.fma(dy, dy, yy)
    return np.float64(simd.total(xx)), np.float64(simd.total(xy)), np.float64(simd.total(yy))


@kernel
def _refined(
    affine: np.ndarray, both: np.ndarray, gap: np.ndarray, inside: np.ndarray, width: int
) -> np.ndarray:
    """One Gauss–Newton step on the difference of the maps."""
    height = (len(both) - simd.WIDTH) // width
    # The slope of the difference in each of the six entries, and then the difference itself.
    terms = np.zeros((7, len(both)), np.float32)
    for y in range(1, height - 1):
        for x in range(0, width, simd.WIDTH):
            at, across, down = y * width + x, simd.ramp() + simd.splat(x), simd.splat(y)
            dx, dy = _slopes(both, inside, at, width)
            error = simd.load(gap, at) * simd.splat(2)
            for row, term in enumerate((dx * across, dx * down, dx, dy * across, dy * down, dy, error)):
                simd.store(terms, row * len(both) + at, term)
    normal, targets = np.empty((6, 6)), np.empty(6)
    for row in range(6):
        targets[row] = _dot(terms[row], terms[6])
        for column in range(row + 1):
            normal[row, column] = normal[column, row] = _dot(terms[row], terms[column])
        normal[row, row] = 1.0001 * normal[row, row] + 1e-3
    change, refined = solved(normal, targets), affine.copy()
    for axis in range(2):
        for column in range(3):
            refined[axis, column] += affine[axis, 0] * change[column] + affine[axis, 1] * change[3 + column]
    return refined


@inlined
def _dot(a: np.ndarray, b: np.ndarray) -> np.float32:
    total = np.float32(0)
    for i in range(len(a)):
        total += a[i] * b[i]
    return total
