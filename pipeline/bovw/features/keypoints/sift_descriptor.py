"""The SIFT descriptor: 4 rows × 4 columns of cells × 8 directions, in that order, in the keypoint's frame.

A pixel's gradient goes to the 2×2×2 bins around it by trilinear interpolation. Those eight votes are one
vector, which is added whole to a slot that stands for that block of bins. Each bin then sums its slots.
"""

import numpy as np

from bovw import simd
from bovw.features.keypoints.patches import TURNS, WEIGHT, U, V, empty_patch, sample_patch
from bovw.features.normalization import SIFT_LENGTH, normalize_sift
from bovw.jit import inlined, kernel

_CELLS, _DIRECTIONS = 4, 8
_CELL_SIDE = 3.0
# Pixels up to half a cell outside the grid still vote in its outer cells.
_BLOCKS = _CELLS + 1
_HALF_SIDE, _WINDOW = _CELL_SIDE * _BLOCKS / 2, _CELL_SIDE * _CELLS / 2
# Whether a lane stands for the nearer row, the nearer column and the nearer direction.
_NEARER = np.array([[~lane >> bit & 1 for lane in range(simd.WIDTH)] for bit in (2, 1, 0)], np.float32)


@kernel
def describe(octave: np.ndarray, points: np.ndarray, angles: np.ndarray, root: bool) -> np.ndarray:
    """Return a descriptor of unit length for each row (x, y, σ), or zeros where the image is flat."""
    patch = empty_patch(octave, points, _HALF_SIDE)
    descriptors = np.empty((len(points), SIFT_LENGTH), np.float32)
    slots = np.empty((_BLOCKS, _BLOCKS, _DIRECTIONS, simd.WIDTH), np.float32)
    places = np.empty(patch.shape[1], np.int32)
    for i in range(len(points)):
        count = sample_patch(octave, points[i], np.float64(angles[i]), _HALF_SIDE, _WINDOW, patch)
        _locate(patch, count, places)
        _accumulate(patch, count, places, _NEARER, slots)
        _sum_slots(slots, descriptors[i])
        normalize_sift(descriptors, i * SIFT_LENGTH, root)
    return descriptors


@inlined
def _locate(patch: np.ndarray, count: int, places: np.ndarray) -> None:
    """Find each pixel's slot, and leave in `patch` how far it lies towards the further bin on each axis."""
    us, vs, turns = patch[U], patch[V], patch[TURNS]
    half = np.float32(_BLOCKS / 2)
    for i in range(count):
        row, vs[i] = _split(vs[i] * half + half, _BLOCKS)
        column, us[i] = _split(us[i] * half + half, _BLOCKS)
        direction, turns[i] = _split(turns[i] * np.float32(_DIRECTIONS), _DIRECTIONS)
        block = row * np.float32(_BLOCKS) + column
        places[i] = np.int32((block * np.float32(_DIRECTIONS) + direction) * np.float32(simd.WIDTH))


@inlined
def _split(position: np.float32, size: int) -> tuple[np.float32, np.float32]:
    """The whole part and the fraction, held in range against rounding and overflow."""
    limit = np.float32(size - 1e-6)
    position = position if position > 0 else np.float32(0)
    position = position if position < limit else limit
    return np.floor(position), position - np.floor(position)


@inlined
def _accumulate(
    patch: np.ndarray, count: int, places: np.ndarray, nearer: np.ndarray, slots: np.ndarray
) -> None:
    """A fraction f gives the further bin f and the nearer one f − 1. `_sum_slots` drops the signs."""
    slots[:] = 0
    room = patch.shape[1]
    rows, columns, turns = simd.load(nearer, 0), simd.load(nearer, 8), simd.load(nearer, 16)
    for i in range(count):
        spatial = (simd.spread(patch, V * room + i) - rows) * (simd.spread(patch, U * room + i) - columns)
        weights = (simd.spread(patch, TURNS * room + i) - turns) * simd.spread(patch, WEIGHT * room + i)
        place = places[i]
        simd.store(slots, place, simd.fma(spatial, weights, simd.load(slots, place)))


@inlined
def _sum_slots(slots: np.ndarray, descriptor: np.ndarray) -> None:
    for row in range(_CELLS):
        for column in range(_CELLS):
            for direction in range(_DIRECTIONS):
                total = np.float32(0)
                for lane in range(simd.WIDTH):
                    down, across, turn = lane >> 2, lane >> 1 & 1, lane & 1
                    slot = row + 1 - down, column + 1 - across, (direction - turn) % _DIRECTIONS, lane
                    total += abs(slots[slot])
                descriptor[(row * _CELLS + column) * _DIRECTIONS + direction] = total
