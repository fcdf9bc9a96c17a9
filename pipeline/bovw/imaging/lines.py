"""The Hough transform for lines x cos θ + y sin θ = ρ, with θ in [0, π) and ρ in pixels of either sign.

Duda and Hart, "Use of the Hough transformation to detect lines and curves in pictures", Communications of the
    ACM, 1972.
"""

import math

import numpy as np
from numpy.typing import ArrayLike

from bovw.errors import check_range
from bovw.imaging.arrays import as_image, as_numbers, check_count
from bovw.imaging.peaks import strongest_peaks
from bovw.jit import kernel

ANGLES = 180
LINE_THRESHOLD = 0.5
MIN_VOTES = 10
LINE_RADIUS = 5

_CHUNK = 2048


def hough_lines(
    edges: ArrayLike,
    angles: int = ANGLES,
    threshold: float = LINE_THRESHOLD,
    min_votes: int = MIN_VOTES,
    radius: int = LINE_RADIUS,
) -> np.ndarray:
    """Find the straight lines x cos θ + y sin θ = ρ in an edge map, by the Hough transform.

    Parameters
    ----------
    edges : array_like of shape (height, width)
        An edge map, such as that of `canny`. The pixels above half of the highest value vote.
    angles : int
        The number of evenly spaced θ in [0, π).
    threshold : float
        A line has at least this fraction of the most votes.
    min_votes : int
        A line has at least this many votes.
    radius : int
        A line has the most votes within this many cells of the accumulator.

    Returns
    -------
    ndarray of shape (n, 3)
        Rows (ρ, θ, votes), the strongest first. ρ is in pixels, of either sign, and θ is in [0, π). With no
        line, n = 0.

    References
    ----------
    Duda and Hart, "Use of the Hough transformation to detect lines and curves in pictures", Communications of
    the ACM, 1972.

    Examples
    --------
    >>> import numpy as np
    >>> from bovw import imaging
    >>> edges = np.zeros((100, 100), bool)
    >>> edges[30] = True  # The line y = 30.
    >>> rho, theta, votes = imaging.hough_lines(edges)[0]
    >>> print(rho, np.degrees(theta).round(), votes)
    30.0 90.0 100.0
    """
    check_range("threshold", threshold, 0, 1)
    check_count("min_votes", min_votes, 1)
    check_count("radius", radius, 1, 1000)
    votes, thetas, rhos = hough_accumulator(edges, angles)
    # θ wraps at π, where ρ changes sign.
    reach = min(radius, angles // 2)
    wrapped = np.concatenate([votes[-reach:, ::-1], votes, votes[:reach, ::-1]], dtype=np.float32)
    least = max(min_votes, math.ceil(threshold * votes.max()))
    rows, columns = strongest_peaks(wrapped, least - 0.5, reach, radius).T
    inside = (reach <= rows) & (rows < reach + angles)
    rows, columns = rows[inside] - reach, columns[inside]
    return np.array([rhos[columns], thetas[rows], votes[rows, columns]], np.float32).T.copy()


def hough_accumulator(edges: ArrayLike, angles: int = ANGLES) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Count the edge pixels on each line x cos θ + y sin θ = ρ.

    Parameters
    ----------
    edges : array_like of shape (height, width)
        An edge map, such as that of `canny`. The pixels above half of the highest value vote.
    angles : int
        The number of evenly spaced θ in [0, π).

    Returns
    -------
    votes : ndarray of int, of shape (angles, m)
        A row for each θ, and a column for each ρ.
    thetas : ndarray of shape (angles,)
        Radians.
    rhos : ndarray of int, of shape (m,)
        Whole pixels, from minus the image's diagonal to plus it.

    References
    ----------
    Duda and Hart, "Use of the Hough transformation to detect lines and curves in pictures", Communications of
    the ACM, 1972.

    Examples
    --------
    >>> import numpy as np
    >>> from bovw import imaging
    >>> edges = np.zeros((100, 100), bool)
    >>> edges[30] = True  # The line y = 30.
    >>> votes, thetas, rhos = imaging.hough_accumulator(edges)
    >>> row, column = np.unravel_index(votes.argmax(), votes.shape)
    >>> print(np.degrees(thetas[row]).round(), rhos[column])
    90.0 30
    """
    check_count("angles", angles, 2, 7200)
    marks = as_numbers(edges, "The edge map")
    if marks.dtype != bool or marks.ndim != 2 or marks.size == 0:
        values = as_image(marks, "The edge map")
        marks = values > max(values.max() / 2, 0)
    height, width = marks.shape
    farthest = math.ceil(math.hypot(height, width))
    thetas = np.arange(angles) * (math.pi / angles)
    votes = np.zeros((angles, 2 * farthest + 1), np.int32)
    _vote(np.flatnonzero(marks), width, np.cos(thetas), np.sin(thetas), votes)
    return votes, thetas, np.arange(-farthest, farthest + 1)


@kernel
def _vote(points: np.ndarray, width: int, cosines: np.ndarray, sines: np.ndarray, votes: np.ndarray) -> None:
    # A chunk's cells are computed in a loop that vectorises, and counted in one that cannot.
    xs, ys = np.empty(_CHUNK, np.float32), np.empty(_CHUNK, np.float32)
    cells = np.empty(_CHUNK, np.uint32)
    shift = np.float32(votes.shape[1] / 2)
    for start in range(0, len(points), _CHUNK):
        count = min(_CHUNK, len(points) - start)
        for i in range(count):
            ys[i], xs[i] = divmod(points[start + i], width)
        for angle in range(len(votes)):
            cosine, sine, row = np.float32(cosines[angle]), np.float32(sines[angle]), votes[angle]
            for i in range(count):
                cells[i] = np.int32(xs[i] * cosine + ys[i] * sine + shift)
            for i in range(count):
                row[cells[i]] += 1
