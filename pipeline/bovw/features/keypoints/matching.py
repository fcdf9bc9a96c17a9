"""Matching two images' descriptors, and finding the homography that most matches agree on."""

from dataclasses import dataclass

import numpy as np

from bovw.errors import InputError, check_range
from bovw.features.extractor import Features

RATIO = 0.8
TOLERANCE = 3.0
MIN_INLIERS = 10

_BLOCK_DISTANCES = 2**20
_MAX_ZOOM = 30


@dataclass(frozen=True)
class Location:
    """`homography` maps (x, y, 1) of the first image to the second. `inliers` are the pairs that it fits."""

    homography: np.ndarray
    inliers: np.ndarray

    def project(self, xy: np.ndarray) -> np.ndarray:
        mapped = np.asarray(xy) @ self.homography[:, :2].T + self.homography[:, 2]
        return mapped[:, :2] / mapped[:, 2:]

    def growth(self, xy: np.ndarray) -> np.ndarray:
        """The factor by which areas grow at these points: negative in a mirror, and beyond the horizon."""
        return np.linalg.det(self.homography) / (xy @ self.homography[2, :2] + self.homography[2, 2]) ** 3


def match(first: Features, second: Features, ratio: float = RATIO, mutual: bool = True) -> np.ndarray:
    """Return a row (i, j) for each descriptor i of `first` whose nearest in `second`, j, stands out.

    Its distance must be under `ratio` times the second nearest's. With `mutual`, i must also be j's nearest.
    """
    check_range("ratio", ratio, 0, 1, above=True)
    ours, theirs = first.descriptors, second.descriptors
    if ours.shape[1] != theirs.shape[1]:
        raise InputError(
            f"Descriptors of {ours.shape[1]} and {theirs.shape[1]} values cannot be compared. "
            "Describe both images with the same extractor."
        )
    if len(ours) == 0 or len(theirs) == 0:
        return np.empty((0, 2), np.intp)
    nearest, best, runner_up = _two_nearest(ours, theirs)
    kept = np.flatnonzero(best < ratio * runner_up)
    if mutual:
        kept = kept[_two_nearest(theirs[nearest[kept]], ours)[0] == kept]
    return np.column_stack([kept, nearest[kept]])


def locate(
    first: Features,
    second: Features,
    pairs: np.ndarray,
    tolerance: float = TOLERANCE,
    min_inliers: int = MIN_INLIERS,
) -> Location | None:
    """Fit a homography to `match`'s pairs by RANSAC, or return None if the images do not show the same thing.

    At least `min_inliers` distinct places must agree within `tolerance` pixels, on a view that a camera
    could have.
    """
    import cv2

    check_range("tolerance", tolerance, 0, above=True)
    check_range("min_inliers", min_inliers, 4)
    if len(pairs) < min_inliers:
        return None
    here, there = first.xy[pairs[:, 0]], second.xy[pairs[:, 1]]
    homography, _ = cv2.findHomography(
        here, there, cv2.USAC_MAGSAC, tolerance, maxIters=20000, confidence=0.999
    )
    if homography is None:
        return None
    guess = Location(homography, pairs)
    with np.errstate(all="ignore"):
        fits, growth = np.linalg.norm(guess.project(here) - there, axis=1) <= tolerance, guess.growth(here)
    fits &= (growth > _MAX_ZOOM**-2) & (growth < _MAX_ZOOM**2)
    places = min(len(np.unique(np.rint(xy[fits] / tolerance), axis=0)) for xy in (here, there))
    return Location(homography, pairs[fits]) if places >= min_inliers else None


def _two_nearest(queries: np.ndarray, stored: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return each query's nearest row, the distance to it, and the distance to the second nearest."""
    queries, stored = np.asarray(queries, np.float32), np.asarray(stored, np.float32)
    halves = np.einsum("ij,ij->i", stored, stored) / 2
    neighbours = np.empty((2, len(queries)), np.intp)
    block = max(_BLOCK_DISTANCES // len(stored), 64)
    for start in range(0, len(queries), block):
        closeness = queries[start : start + block] @ stored.T
        closeness -= halves
        for found in neighbours[:, start : start + block]:
            closeness.argmax(axis=1, out=found)
            closeness[np.arange(len(found)), found] = -np.inf
    # Measured afresh: the expansion above cancels where descriptors are nearly equal.
    best, runner_up = (np.linalg.norm(queries - stored[found], axis=1) for found in neighbours)
    return neighbours[0], best, runner_up if len(stored) > 1 else np.full_like(best, np.inf)
