"""A keypoint's directions: the peaks of a histogram of the gradients around it."""

import math

import numpy as np

from bovw.features.keypoints.patches import TURNS, WEIGHT, empty_patch, sample_patch
from bovw.jit import inlined, kernel

_BINS = 36
_WINDOW = 1.5
_HALF_SIDE = 3 * _WINDOW
_PEAK_RATIO = 0.8
_SMOOTHINGS = 2


@kernel
def directions(octave: np.ndarray, points: np.ndarray, all_peaks: bool) -> tuple[np.ndarray, np.ndarray]:
    """Return for each direction the row of its point (x, y, σ), and its angle.

    A point has its strongest direction, and with `all_peaks` also every other high peak.
    """
    most, patch = len(points) * _BINS // 2, empty_patch(octave, points, _HALF_SIDE)
    owners, angles = np.empty(most, np.intp), np.empty(most, np.float32)
    votes = np.empty(_BINS + 2, np.float32)
    count = 0
    for i in range(len(points)):
        _vote(patch, sample_patch(octave, points[i], 0.0, _HALF_SIDE, _WINDOW, patch), votes)
        best = 1
        for b in range(2, _BINS + 1):
            best = b if votes[b] > votes[best] else best
        for b in range(1, _BINS + 1):
            before, peak, after = votes[b - 1], votes[b], votes[b + 1]
            if b == best or (all_peaks and peak > max(before, after) and peak >= _PEAK_RATIO * votes[best]):
                curvature = before - 2 * peak + after
                position = b - 1 + ((before - after) / (2 * curvature) if curvature < 0 else 0)
                owners[count], angles[count] = i, position % _BINS * (2 * math.pi / _BINS)
                count += 1
    return owners[:count], angles[:count]


@inlined
def _vote(patch: np.ndarray, count: int, votes: np.ndarray) -> None:
    """Make the smoothed circular histogram, with bin b in votes[b + 1] and a wrapped copy at either end."""
    votes[:] = 0
    for i in range(count):
        position = patch[TURNS, i] * np.float32(_BINS)
        lower = min(np.uint32(position), np.uint32(_BINS - 1))
        upper_vote = patch[WEIGHT, i] * (position - np.float32(lower))
        votes[lower + 1] += patch[WEIGHT, i] - upper_vote
        votes[lower + 2] += upper_vote
    votes[1] += votes[_BINS + 1]
    for _ in range(_SMOOTHINGS):
        before, votes[_BINS + 1] = votes[_BINS], votes[1]
        for b in range(1, _BINS + 1):
            before, votes[b] = votes[b], before + np.float32(2) * votes[b] + votes[b + 1]
    votes[0], votes[_BINS + 1] = votes[_BINS], votes[1]
