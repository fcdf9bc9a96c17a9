"""The affine map between two sketches' detail maps, from their keypoints or from their whole frames.

A map is a 2×3 matrix that takes (x, y, 1) of the first to the second. One match of oriented keypoints
proposes a similarity, the proposal that most others agree with wins, and an affine map is fitted to those
(Philbin et al., 2007).
"""

import math

import numpy as np

from bovw.jit import inlined, kernel
from bovw.search.codes import distances
from bovw.search.sketch import TURNS, codes_of, frame_of, shape_of

# The Hamming distances within which keypoints, and whole pictures, may be the same.
_NEAR, _NEAR_WHOLE = 38, 26
# How far two matches may disagree: in rotation and scale, as a share; in place, in samples and as a share of
# the way between them.
_LINEAR_SLACK, _PLACE_SLACK, _LEVER_SLACK = 0.45, 1.5, 0.25
# The misfit, in samples, at which a match starts to lose its weight in each round of the fit.
_TOLERANCES = (4.0, 2.0, 1.0, 1.0)
_INLIER_MISFIT = 1.2
# A match's rotation and scale count as much as two more points at the root of this distance, in samples.
_FRAME_WEIGHT = 6.0
# The columns of a match: its similarity, then where it lies in each picture, then 1 or −1 for a mirror.
_X, _U, _HAND = 4, 6, 8


@kernel
def by_keypoints(first: np.ndarray, second: np.ndarray) -> tuple[np.ndarray, int]:
    """Return the map that most matches agree on, and how many it fits."""
    matches, affine = _matches(codes_of(first)[TURNS:], codes_of(second)[TURNS:]), np.zeros((2, 3))
    leader, most = 0, 0
    for proposer in range(len(matches)):
        agreeing = 0
        for other in range(len(matches)):
            agreeing += _agrees(matches[proposer], matches[other])
        if agreeing > most:
            leader, most = proposer, agreeing
    if most < 2:
        return affine, most
    weights, inliers = np.empty(len(matches)), 0
    for other in range(len(matches)):
        weights[other] = _agrees(matches[leader], matches[other])
    for tolerance in _TOLERANCES:
        affine, inliers = _fitted(matches, weights), 0
        for other in range(len(matches)):
            if weights[other] > 0:
                misfit = _misfit(affine, matches[other])
                weights[other] = 1 / (1 + (misfit / tolerance) ** 2) ** 2
                inliers += misfit < _INLIER_MISFIT
    return affine, inliers


@kernel
def by_frames(first: np.ndarray, second: np.ndarray) -> tuple[np.ndarray, bool]:
    """Return the quarter turn or mirror, with a stretch, that suits the whole codes, and whether one does."""
    least, turn, hand = _NEAR_WHOLE + 1, 0, 1
    for candidate in range(TURNS):
        straight, mirrored = distances(codes_of(first), 0, codes_of(second), candidate)
        if min(straight, mirrored) < least:
            least, turn, hand = min(straight, mirrored), candidate, 1 if straight <= mirrored else -1
    cos, sin = (1, 0, -1, 0)[turn], (0, 1, 0, -1)[turn]
    (height, width), (to_height, to_width) = shape_of(first), shape_of(second)
    affine = np.empty((2, 3))
    affine[0, 0], affine[0, 1] = cos * hand * to_width / width, -sin * to_width / height
    affine[1, 0], affine[1, 1] = sin * hand * to_height / width, cos * to_height / height
    for axis, side in enumerate((to_width, to_height)):
        affine[axis, 2] = (side - 1 - affine[axis, 0] * (width - 1) - affine[axis, 1] * (height - 1)) / 2
    return affine, least <= _NEAR_WHOLE


@kernel
def solved(matrix: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Solve a small positive definite system in place. Calling LAPACK would take longer than the work."""
    for pivot in range(len(matrix)):
        for row in range(len(matrix)):
            factor = matrix[row, pivot] / matrix[pivot, pivot] if row != pivot else 0.0
            targets[row] -= factor * targets[pivot]
            for column in range(len(matrix)):
                matrix[row, column] -= factor * matrix[pivot, column]
    for row in range(len(matrix)):
        targets[row] /= matrix[row, row]
    return targets


@kernel
def _matches(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Each keypoint's nearest, as it is and mirrored."""
    matches, count = np.empty((2 * len(first), _HAND + 1)), 0
    for i in range(len(first)):
        # The distance lies above the index, so that the least of these numbers gives both.
        straight = mirrored = (_NEAR + 1) << 16
        for j in range(len(second)):
            one, other = distances(first, i, second, j)
            straight, mirrored = min(straight, one << 16 | j), min(mirrored, other << 16 | j)
        for nearest, hand in ((straight, 1), (mirrored, -1)):
            if nearest >> 16 <= _NEAR:
                x, y, sigma, angle = frame_of(first[i, 2])
                u, v, to_sigma, to_angle = frame_of(second[nearest & 0xFFFF, 2])
                scale, turn = to_sigma / sigma, to_angle - hand * angle
                cos, sin = scale * math.cos(turn), scale * math.sin(turn)
                for column, value in enumerate((cos, -sin * hand, sin, cos * hand, x, y, u, v, 1.0 * hand)):
                    matches[count, column] = value
                count += 1
    return matches[:count]


@inlined
def _agrees(proposer: np.ndarray, other: np.ndarray) -> bool:
    squared_scale = proposer[0] ** 2 + proposer[2] ** 2
    unlike = (other[0] - proposer[0]) ** 2 + (other[2] - proposer[2]) ** 2
    if other[_HAND] != proposer[_HAND] or unlike > _LINEAR_SLACK**2 * squared_scale:
        return False
    dx, dy = other[_X] - proposer[_X], other[_X + 1] - proposer[_X + 1]
    across = proposer[_U] + proposer[0] * dx + proposer[1] * dy - other[_U]
    down = proposer[_U + 1] + proposer[2] * dx + proposer[3] * dy - other[_U + 1]
    lever = math.sqrt(squared_scale * (dx * dx + dy * dy))
    return math.sqrt(across * across + down * down) < _PLACE_SLACK + _LEVER_SLACK * lever


@kernel
def _fitted(matches: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Weighted least squares. Each match's own similarity steadies the fit where the points are few."""
    normal, targets = np.zeros((3, 3)), np.zeros((2, 3))
    for i in range(len(matches)):
        match, weight = matches[i], weights[i]
        if not weight > 0:
            continue
        point = match[_X], match[_X + 1], 1.0
        for row in range(3):
            for column in range(3):
                normal[row, column] += weight * point[row] * point[column]
            for axis in range(2):
                targets[axis, row] += weight * point[row] * match[_U + axis]
            if row < 2:
                normal[row, row] += weight * _FRAME_WEIGHT
                for axis in range(2):
                    targets[axis, row] += weight * _FRAME_WEIGHT * match[2 * axis + row]
    solved(normal.copy(), targets[0])
    solved(normal, targets[1])
    return targets


@inlined
def _misfit(affine: np.ndarray, match: np.ndarray) -> float:
    across = affine[0, 0] * match[_X] + affine[0, 1] * match[_X + 1] + affine[0, 2] - match[_U]
    down = affine[1, 0] * match[_X] + affine[1, 1] * match[_X + 1] + affine[1, 2] - match[_U + 1]
    return math.sqrt(across * across + down * down)
