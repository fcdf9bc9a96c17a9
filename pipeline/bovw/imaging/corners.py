"""Harris corners.

The structure tensor M is a Gaussian window over [Ix², IxIy; IxIy, Iy²], with Sobel's gradient. Both of its
eigenvalues are small where the image is flat, one is large on an edge, and both are at a corner.

Harris and Stephens, "A combined corner and edge detector", Alvey Vision Conference, 1988.
"""

import numpy as np
from numpy.typing import ArrayLike

from bovw.errors import check_range
from bovw.imaging.arrays import as_pixels, check_count, check_finite
from bovw.imaging.borders import REFLECT, border_sources, fill_margins
from bovw.imaging.gradients import SOBEL, gradient_row
from bovw.imaging.peaks import strongest_peaks
from bovw.imaging.pyramids import gaussian_pyramid
from bovw.imaging.separable import weighted_sum
from bovw.imaging.smoothing import MAX_SIGMA, MIN_DERIVATIVE_SIGMA, SIGMA, gaussian_weights
from bovw.jit import inlined, kernel

K = 0.05
CORNER_THRESHOLD = 0.01
CORNER_RADIUS = 3

# det M is at most a quarter of (trace M)².
_MAX_K = 0.25


def harris(
    image: ArrayLike,
    sigma: float = SIGMA,
    k: float = K,
    threshold: float = CORNER_THRESHOLD,
    radius: int = CORNER_RADIUS,
) -> np.ndarray:
    """Find Harris corners: the peaks of `harris_response`.

    Parameters
    ----------
    image : array_like of shape (height, width)
        A grey image, in any units.
    sigma : float
        The σ of the Gaussian window, in pixels.
    k : float
        The weight of the trace in the response, from 0 to 0.25. Higher values find fewer corners.
    threshold : float
        A corner's response is above this fraction of the highest in the image.
    radius : int
        A corner's response is the highest within this many pixels, across and down.

    Returns
    -------
    ndarray of shape (n, 2)
        The (x, y) of each corner, the strongest first. They lie on whole pixels. A flat image gives n = 0.

    References
    ----------
    Harris and Stephens, "A combined corner and edge detector", Alvey Vision Conference, 1988.

    Examples
    --------
    >>> import numpy as np
    >>> from bovw import imaging
    >>> square = np.zeros((32, 32))
    >>> square[8:24, 8:24] = 1
    >>> sorted(imaging.harris(square).tolist())
    [[8.0, 8.0], [8.0, 23.0], [23.0, 8.0], [23.0, 23.0]]
    """
    return multiscale_harris(image, 1, sigma, k, threshold, radius)[:, :2].copy()


def multiscale_harris(
    image: ArrayLike,
    levels: int | None = None,
    sigma: float = SIGMA,
    k: float = K,
    threshold: float = CORNER_THRESHOLD,
    radius: int = CORNER_RADIUS,
) -> np.ndarray:
    """Run `harris` on each level of the Gaussian pyramid. Levels do not suppress one another.

    Parameters
    ----------
    image : array_like of shape (height, width)
        A grey image, in any units.
    levels : int or None
        The most levels to search. None takes all that `gaussian_pyramid` gives.
    sigma : float
        The σ of the Gaussian window, in each level's pixels.
    k : float
        The weight of the trace in the response, from 0 to 0.25. Higher values find fewer corners.
    threshold : float
        A corner's response is above this fraction of the highest of its level.
    radius : int
        A corner's response is the highest within this many pixels, across and down.

    Returns
    -------
    ndarray of shape (n, 4)
        Rows (x, y, scale, response), the strongest first. x, y and scale, the window's σ, are in the pixels
        of the image.

    References
    ----------
    Harris and Stephens, "A combined corner and edge detector", Alvey Vision Conference, 1988.

    Examples
    --------
    >>> import numpy as np
    >>> from bovw import imaging
    >>> square = np.zeros((32, 32))
    >>> square[8:24, 8:24] = 1
    >>> corners = imaging.multiscale_harris(square, levels=2)
    >>> sorted(corners[:, 2].tolist())
    [1.0, 1.0, 1.0, 1.0, 2.0, 2.0, 2.0, 2.0]
    """
    check_corner_settings(sigma, k, threshold, radius)
    found = []
    for level, pixels in enumerate(gaussian_pyramid(image, levels)):
        response = harris_response(pixels, sigma, k)
        rows, columns = strongest_peaks(response, threshold * max(response.max(), 0), radius, radius).T
        scales = np.full(len(rows), sigma * 2**level)
        found.append(np.column_stack([columns * 2**level, rows * 2**level, scales, response[rows, columns]]))
    corners = np.concatenate(found, dtype=np.float32)
    return corners[np.argsort(-corners[:, 3], kind="stable")]


def harris_response(image: ArrayLike, sigma: float = SIGMA, k: float = K) -> np.ndarray:
    """Compute R = det M − k · (trace M)² at each pixel.

    The structure tensor M is a Gaussian window over [Ix², IxIy; IxIy, Iy²]. The gradient is that of `sobel`,
    in intensity per pixel, so R is scikit-image's over 8⁴.

    Parameters
    ----------
    image : array_like of shape (height, width)
        A grey image, in any units.
    sigma : float
        The σ of the Gaussian window, in pixels.
    k : float
        The weight of the trace in the response, from 0 to 0.25. Higher values find fewer corners.

    Returns
    -------
    ndarray of shape (height, width)
        Positive at corners, negative on edges, and 0 where the image is flat.

    References
    ----------
    Harris and Stephens, "A combined corner and edge detector", Alvey Vision Conference, 1988.

    Examples
    --------
    >>> import numpy as np
    >>> from bovw import imaging
    >>> square = np.zeros((32, 32))
    >>> square[8:24, 8:24] = 1
    >>> response = imaging.harris_response(square)
    >>> print(response[8, 8] > 0, response[8, 16] < 0, response[16, 16])
    True True 0.0
    """
    check_range("k", k, 0, _MAX_K)
    return _measure(image, sigma, k, 1)[0]


def harris_eigenvalues(image: ArrayLike, sigma: float = SIGMA) -> tuple[np.ndarray, np.ndarray]:
    """Compute the eigenvalues of the structure tensor at each pixel.

    Both are small where the image is flat, one is large on an edge, and both are at a corner.

    Parameters
    ----------
    image : array_like of shape (height, width)
        A grey image, in any units.
    sigma : float
        The σ of the Gaussian window, in pixels.

    Returns
    -------
    larger, smaller : ndarray of shape (height, width)
        Neither is negative.

    References
    ----------
    Harris and Stephens, "A combined corner and edge detector", Alvey Vision Conference, 1988.

    Examples
    --------
    >>> import numpy as np
    >>> from bovw import imaging
    >>> square = np.zeros((32, 32))
    >>> square[8:24, 8:24] = 1
    >>> larger, smaller = imaging.harris_eigenvalues(square)
    >>> print(f"{larger[8, 16]:.2f} {smaller[8, 16]:.2f}")  # On an edge.
    0.16 0.00
    """
    larger, smaller = _measure(image, sigma, 0, 2)
    return larger, smaller


def check_corner_settings(sigma: float, k: float, threshold: float, radius: int) -> None:
    # A window of one pixel sees no corner, only rounding errors.
    check_range("sigma", sigma, MIN_DERIVATIVE_SIGMA, MAX_SIGMA)
    check_range("k", k, 0, _MAX_K)
    check_range("threshold", threshold, 0, 1)
    check_count("radius", radius, 1, 1000)


def _measure(image: ArrayLike, sigma: float, k: float, maps: int) -> np.ndarray:
    pixels = as_pixels(image)
    out = np.empty((maps, *pixels.shape), np.float32)
    check_finite(_tensor_rows(pixels, gaussian_weights(float(sigma)), float(k), out))
    return out


@kernel
def _tensor_rows(image: np.ndarray, window: np.ndarray, k: float, out: np.ndarray) -> bool:
    """Write the response if `out` has one map, or the eigenvalues if two. Say whether the image was finite.

    Only the rows under the window are kept, in a ring, so that a large image never leaves the cache.
    """
    height, width = image.shape
    radius = len(window) // 2
    rows, columns = border_sources(height, radius, REFLECT), border_sources(width, radius, REFLECT)
    ring = np.empty((min(len(window), height), 3, width), np.float32)
    starts, shifts = np.empty(len(window), np.intp), np.arange(len(window))
    line, tensor = np.empty(len(columns), np.float32), np.empty((3, width), np.float32)
    ring_starts = np.empty(len(rows), np.intp)
    for i in range(len(rows)):
        ring_starts[i] = rows[i] % len(ring) * 3 * width
    poison = np.float32(0)
    for y in range(-radius, height):
        if y + radius < height:
            poison += gradient_row(image, y + radius, SOBEL, tensor[0], tensor[1])
            _products(tensor[0], tensor[1], ring[(y + radius) % len(ring)])
        if y < 0:
            continue
        for part in range(3):
            for tap in range(len(window)):
                starts[tap] = ring_starts[y + tap] + part * width
            weighted_sum(ring, starts, window, line, radius, width)
            fill_margins(line, columns, radius)
            weighted_sum(line, shifts, window, tensor, part * width, width)
        if len(out) == 1:
            _response(tensor, np.float32(k), out[0, y])
        else:
            _eigenvalues(tensor, out[0, y], out[1, y])
    return poison == 0


@inlined
def _products(dx: np.ndarray, dy: np.ndarray, out: np.ndarray) -> None:
    for x in range(len(dx)):
        out[0, x], out[1, x], out[2, x] = dx[x] * dx[x], dx[x] * dy[x], dy[x] * dy[x]


@inlined
def _response(tensor: np.ndarray, k: np.float32, out: np.ndarray) -> None:
    for x in range(len(out)):
        xx, xy, yy = tensor[0, x], tensor[1, x], tensor[2, x]
        out[x] = xx * yy - xy * xy - k * (xx + yy) * (xx + yy)


@inlined
def _eigenvalues(tensor: np.ndarray, larger: np.ndarray, smaller: np.ndarray) -> None:
    for x in range(len(larger)):
        xx, xy, yy = tensor[0, x], tensor[1, x], tensor[2, x]
        mean, half_gap = np.float32(0.5) * (xx + yy), np.float32(0.5) * (xx - yy)
        spread = np.sqrt(half_gap * half_gap + xy * xy)
        larger[x], smaller[x] = mean + spread, max(mean - spread, np.float32(0))
