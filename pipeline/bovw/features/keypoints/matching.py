"""Matching two images' descriptors by the ratio test, and finding their homography by RANSAC.

Lowe, "Distinctive image features from scale-invariant keypoints", IJCV, 2004.
Fischler and Bolles, "Random sample consensus", Communications of the ACM, 1981.
Barath, Noskova, Ivashechkin and Matas, "MAGSAC++, a fast, reliable and accurate robust estimator", CVPR,
    2020.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from bovw.errors import InputError, check_range
from bovw.features.extractor import Features

RATIO = 0.8
TOLERANCE = 3.0
MIN_INLIERS = 10

_BLOCK_DISTANCES = 2**20
_MAX_ZOOM = 30


@dataclass(frozen=True)
class Location:
    """Where one image lies in another, as `locate` finds it.

    Parameters
    ----------
    homography : ndarray of shape (3, 3)
        Maps (x, y, 1) of the first image to the second, up to a factor.
    inliers : ndarray of int, of shape (m, 2)
        The pairs (i, j) that the homography fits.

    Examples
    --------
    >>> import numpy as np
    >>> import bovw
    >>> shift = np.array([[1, 0, 30], [0, 1, 20], [0, 0, 1]])
    >>> location = bovw.Location(shift, inliers=np.empty((0, 2), int))
    >>> location.project([[0, 0], [5, 5]]).tolist()
    [[30.0, 20.0], [35.0, 25.0]]
    """

    homography: np.ndarray
    inliers: np.ndarray

    def project(self, xy: ArrayLike) -> np.ndarray:
        """Map points of the first image to the second.

        Parameters
        ----------
        xy : array_like of shape (n, 2)
            Points (x, y) of the first image.

        Returns
        -------
        ndarray of shape (n, 2)
            Their (x, y) in the second image.
        """
        mapped = np.asarray(xy) @ self.homography[:, :2].T + self.homography[:, 2]
        return mapped[:, :2] / mapped[:, 2:]

    def area_scale(self, xy: ArrayLike) -> np.ndarray:
        """Compute the factor by which areas grow: the determinant of the Jacobian.

        Parameters
        ----------
        xy : array_like of shape (n, 2)
            Points (x, y) of the first image.

        Returns
        -------
        ndarray of shape (n,)
            The factor at each point. It is negative in a mirror, and beyond the horizon.
        """
        depths = np.asarray(xy) @ self.homography[2, :2] + self.homography[2, 2]
        return np.linalg.det(self.homography) / depths**3


def match(first: Features, second: Features, ratio: float = RATIO, mutual: bool = True) -> np.ndarray:
    """Match descriptors to their nearest neighbours, with Lowe's ratio test.

    Parameters
    ----------
    first, second : Features
        Two images' descriptors, from the same extractor.
    ratio : float
        The distance to the nearest must be under this times the distance to the second nearest.
    mutual : bool
        Keep a pair only if each is the other's nearest: OpenCV's cross-check.

    Returns
    -------
    ndarray of int, of shape (m, 2)
        Rows (i, j), by rising i: descriptor i of `first` matches descriptor j of `second`.

    References
    ----------
    Lowe, "Distinctive image features from scale-invariant keypoints", IJCV, 2004.

    Examples
    --------
    >>> import numpy as np
    >>> import bovw
    >>> image = bovw.imaging.gaussian(np.random.default_rng(0).normal(0.5, 1, (96, 128)), 2)
    >>> part, whole = bovw.sift(image[20:, 30:]), bovw.sift(image)
    >>> i, j = bovw.match(part, whole).T
    >>> np.median(whole.xy[j] - part.xy[i], axis=0).round().tolist()
    [30.0, 20.0]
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
    """Find one image in another, by fitting a homography to their matches with RANSAC.

    Parameters
    ----------
    first, second : Features
        The object and the scene.
    pairs : ndarray of int, of shape (m, 2)
        Their matches, as `match` gives them.
    tolerance : float
        How far an inlier may lie from its predicted place, in the pixels of the second image.
    min_inliers : int
        The fewest distinct places that must agree, at least 4.

    Returns
    -------
    Location or None
        None if too few places agree, or if they agree only on a mirrored or collapsed view.

    References
    ----------
    Fischler and Bolles, "Random sample consensus", Communications of the ACM, 1981.

    Barath, Noskova, Ivashechkin and Matas, "MAGSAC++, a fast, reliable and accurate robust estimator", CVPR,
    2020.

    Examples
    --------
    >>> import numpy as np
    >>> import bovw
    >>> image = bovw.imaging.gaussian(np.random.default_rng(0).normal(0.5, 1, (96, 128)), 2)
    >>> part, whole = bovw.sift(image[20:, 30:]), bovw.sift(image)
    >>> location = bovw.locate(part, whole, bovw.match(part, whole))
    >>> location.project([[0, 0]]).round().tolist()
    [[30.0, 20.0]]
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
        errors, growth = np.linalg.norm(guess.project(here) - there, axis=1), guess.area_scale(here)
    fits = (errors <= tolerance) & (growth > _MAX_ZOOM**-2) & (growth < _MAX_ZOOM**2)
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
