"""First and second derivatives. x runs right and y runs down; slopes are in intensity per pixel."""

import math

import numpy as np
from numpy.typing import ArrayLike

from bovw import simd
from bovw.errors import InputError
from bovw.imaging.arrays import as_image, as_pixels, check_finite
from bovw.imaging.borders import DEFAULT_BORDER, border_code
from bovw.imaging.correlation import correlate
from bovw.imaging.separable import separable
from bovw.imaging.smoothing import SIGMA, gaussian_weights
from bovw.jit import inlined, kernel

LOG_SIGMA = 2.0

#: The weight, in a difference, of each of the two neighbouring rows, or columns.
CENTRAL, SOBEL = 0.0, 0.25

_LAPLACIAN = np.array([[0, 1, 0], [1, -4, 1], [0, 1, 0]], np.float32)
_TURN = np.float32(2 * math.pi)


def central_difference(image: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """Compute the gradient as (f[+1] − f[−1]) / 2. Edge pixels repeat beyond the border.

    Parameters
    ----------
    image : array_like of shape (height, width)
        A grey image, in any units.

    Returns
    -------
    dx, dy : ndarray of shape (height, width)
        The slopes to the right and downwards, in intensity per pixel.

    Examples
    --------
    >>> from bovw import imaging
    >>> dx, dy = imaging.central_difference([[0, 1, 4, 9]])
    >>> dx
    array([[0.5, 2. , 4. , 2.5]], dtype=float32)
    """
    return _gradient(image, CENTRAL)


def sobel(image: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """Compute the gradient by Sobel's kernels over 8, so that a ramp gives its true slope.

    Edge pixels repeat beyond the border.

    Parameters
    ----------
    image : array_like of shape (height, width)
        A grey image, in any units.

    Returns
    -------
    dx, dy : ndarray of shape (height, width)
        The slopes to the right and downwards, in intensity per pixel.

    Examples
    --------
    >>> import numpy as np
    >>> from bovw import imaging
    >>> y, x = np.mgrid[:15, :15]
    >>> dx, dy = imaging.sobel(3 * x - 2 * y)
    >>> print(dx[7, 7], dy[7, 7])
    3.0 -2.0
    """
    return _gradient(image, SOBEL)


def derivative_of_gaussian(
    image: ArrayLike, sigma: float = SIGMA, border: str = DEFAULT_BORDER
) -> tuple[np.ndarray, np.ndarray]:
    """Compute the gradient of the image blurred by a Gaussian.

    Parameters
    ----------
    image : array_like of shape (height, width)
        A grey image, in any units.
    sigma : float
        The Gaussian's standard deviation σ, in pixels.
    border : {"zero", "nearest", "reflect", "mirror", "wrap"}
        What lies beyond the image, as in SciPy, where "zero" is "constant".

    Returns
    -------
    dx, dy : ndarray of shape (height, width)
        The slopes to the right and downwards, in intensity per pixel.

    Examples
    --------
    >>> import numpy as np
    >>> from bovw import imaging
    >>> y, x = np.mgrid[:15, :15]
    >>> dx, dy = imaging.derivative_of_gaussian(3 * x - 2 * y, sigma=1)
    >>> print(f"{dx[7, 7]:.2f} {dy[7, 7]:.2f}")
    3.00 -2.00
    """
    return _gaussian_derivatives(image, sigma, 1, border)


def laplacian(image: ArrayLike, border: str = DEFAULT_BORDER) -> np.ndarray:
    """Compute ∇²f as the sum of the four neighbours, less four times the pixel.

    Parameters
    ----------
    image : array_like of shape (height, width)
        A grey image, in any units.
    border : {"zero", "nearest", "reflect", "mirror", "wrap"}
        What lies beyond the image, as in SciPy, where "zero" is "constant".

    Returns
    -------
    ndarray of shape (height, width)
        The Laplacian, in intensity per square pixel.

    Examples
    --------
    >>> import numpy as np
    >>> from bovw import imaging
    >>> y, x = np.mgrid[:15, :15]
    >>> print(imaging.laplacian(x**2 + y**2)[7, 7])
    4.0
    """
    return correlate(image, _LAPLACIAN, border)


def laplacian_of_gaussian(
    image: ArrayLike, sigma: float = LOG_SIGMA, border: str = DEFAULT_BORDER
) -> np.ndarray:
    """Compute ∇²(G ∗ f), the Laplacian of the image blurred by a Gaussian.

    Parameters
    ----------
    image : array_like of shape (height, width)
        A grey image, in any units.
    sigma : float
        The Gaussian's standard deviation σ, in pixels.
    border : {"zero", "nearest", "reflect", "mirror", "wrap"}
        What lies beyond the image, as in SciPy, where "zero" is "constant".

    Returns
    -------
    ndarray of shape (height, width)
        Negative in a bright blob. Multiply it by σ² to compare scales.

    References
    ----------
    Marr and Hildreth, "Theory of edge detection", Proceedings of the Royal Society B, 1980.

    Examples
    --------
    >>> import numpy as np
    >>> from bovw import imaging
    >>> y, x = np.mgrid[:15, :15]
    >>> blob = np.hypot(x - 9, y - 5) < 3
    >>> response = imaging.laplacian_of_gaussian(blob, sigma=2)
    >>> np.argwhere(response == response.min()).tolist()  # (row, column)
    [[5, 9]]
    """
    dxx, dyy = _gaussian_derivatives(image, sigma, 2, border)
    dxx += dyy
    return dxx


def polar(dx: ArrayLike, dy: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """Turn a gradient into its magnitude and direction.

    Parameters
    ----------
    dx, dy : array_like of shape (height, width)
        The gradient, as `sobel` gives it.

    Returns
    -------
    magnitude : ndarray of shape (height, width)
        √(dx² + dy²).
    direction : ndarray of shape (height, width)
        Radians in [0, 2π) from the x axis towards the y axis, within 2e-5. No gradient gives 0.

    Examples
    --------
    >>> import numpy as np
    >>> from bovw import imaging
    >>> magnitude, direction = imaging.polar([[3, 0]], [[4, -1]])
    >>> magnitude.tolist(), np.degrees(direction).round().tolist()
    ([[5.0, 1.0]], [[53.0, 270.0]])
    """
    dx, dy = as_image(dx, "dx"), as_image(dy, "dy")
    if dx.shape != dy.shape:
        raise InputError(f"dx has shape {dx.shape} and dy has {dy.shape}. Take both from one image.")
    magnitudes, directions = np.empty_like(dx), np.empty_like(dx)
    _polar(dx.ravel(), dy.ravel(), magnitudes.ravel(), directions.ravel())
    return magnitudes, directions


def _gaussian_derivatives(
    image: ArrayLike, sigma: float, order: int, border: str
) -> tuple[np.ndarray, np.ndarray]:
    pixels, code = as_pixels(image), border_code(border)
    derive, smooth = gaussian_weights(float(sigma), order), gaussian_weights(float(sigma))
    return separable(pixels, smooth, derive, code), separable(pixels, derive, smooth, code)


def _gradient(image: ArrayLike, side: float) -> tuple[np.ndarray, np.ndarray]:
    pixels = as_pixels(image)
    slopes = np.empty((2, *pixels.shape), np.float32)
    check_finite(_gradient_rows(pixels, side, slopes))
    return slopes[0], slopes[1]


@kernel
def _gradient_rows(image: np.ndarray, side: float, slopes: np.ndarray) -> bool:
    poison = np.float32(0)
    for y in range(len(image)):
        poison += gradient_row(image, y, side, slopes[0, y], slopes[1, y])
    return poison == 0


@inlined
def gradient_row(image: np.ndarray, y: int, side: float, dx: np.ndarray, dy: np.ndarray) -> np.float32:
    """Write the gradient of row y; `side` is CENTRAL or SOBEL. Return 0, or NaN if it is not finite."""
    height, width = image.shape
    rows = max(y - 1, 0) * width, y * width, min(y + 1, height - 1) * width
    poison = simd.splat(0)
    last = width - 1 - simd.WIDTH
    aligned = -np.intp(dx.ctypes.data // 4 % simd.WIDTH)  # A store across two cache lines costs double.
    for start in range(aligned, width - 1 if last >= 1 else aligned, simd.WIDTH):
        x = min(max(start, 1), last)
        across, down = _gradient_at(image, rows, (x - 1, x, x + 1), side, True)
        simd.store(dx, x, across)
        simd.store(dy, x, down)
        poison += (across + down) * 0.0
    # The first and the last pixel, or all of a row that is too short for a vector.
    for i in range(2 if last >= 1 else width):
        x = i * (width - 1) if last >= 1 else i
        across, down = _gradient_at(image, rows, (max(x - 1, 0), x, min(x + 1, width - 1)), side, False)
        dx[x], dy[x] = simd.highest(across), simd.highest(down)
        poison += (across + down) * 0.0
    return simd.total(poison)


@inlined
def _gradient_at(
    image: np.ndarray, rows: tuple[int, ...], columns: tuple[int, ...], side: float, run: bool
) -> tuple[simd.Lanes, simd.Lanes]:
    """The gradient of a `run` of eight pixels, or else of one."""
    (above, here, below), (left, x, right) = rows, columns
    across = (0.5 - side) * _minus(image, here + right, here + left, run)
    down = (0.5 - side) * _minus(image, below + x, above + x, run)
    if side == CENTRAL:
        return across, down
    falling = _minus(image, below + right, above + left, run)
    rising = _minus(image, above + right, below + left, run)
    return across + side / 2 * (falling + rising), down + side / 2 * (falling - rising)


@inlined
def _minus(image: np.ndarray, a: int, b: int, run: bool) -> simd.Lanes:
    return simd.load(image, a) - simd.load(image, b) if run else simd.spread(image, a) - simd.spread(image, b)


@inlined
def central_lanes(image: np.ndarray, at: int, width: int) -> tuple[simd.Lanes, simd.Lanes]:
    """Twice the central difference of the eight inner pixels from flat index `at`."""
    return _minus(image, at + 1, at - 1, True), _minus(image, at + width, at - width, True)


@kernel
def _polar(dx: np.ndarray, dy: np.ndarray, magnitudes: np.ndarray, directions: np.ndarray) -> None:
    for i in range(len(dx)):
        magnitudes[i] = np.sqrt(dx[i] * dx[i] + dy[i] * dy[i])
        directions[i] = direction(dy[i], dx[i])


@inlined
def arctangent(tangent: simd.Lanes) -> simd.Lanes:
    """Hastings's polynomial on [0, 1], for a float32 or for lanes."""
    square = tangent * tangent
    angle = np.float32(-0.0851563) + square * np.float32(0.0208451)
    angle = np.float32(0.1801593) + square * angle
    angle = np.float32(-0.3303048) + square * angle
    return tangent * (np.float32(0.9998663) + square * angle)


@inlined
def direction(dy: np.float32, dx: np.float32) -> np.float32:
    """atan2 in [0, 2π), within 2e-5, and 0 for no gradient. It has no branch, so its loop vectorises."""
    run, rise = abs(dx), abs(dy)
    steep = rise > run
    larger, smaller = (rise if steep else run), (run if steep else rise)
    angle = arctangent(smaller / (larger if larger > np.float32(1e-30) else np.float32(1e-30)))
    angle = np.float32(math.pi / 2) - angle if steep else angle
    angle = np.float32(math.pi) - angle if dx < 0 else angle
    angle = _TURN - angle if dy < 0 else angle
    return angle if angle < _TURN else np.float32(0)
