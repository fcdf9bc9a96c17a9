"""Box and Gaussian filters."""

from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike

from bovw.errors import InputError, check_range
from bovw.imaging.arrays import as_pixels, check_count
from bovw.imaging.borders import DEFAULT_BORDER, border_code
from bovw.imaging.separable import separable

SIGMA = 1.0
MIN_DERIVATIVE_SIGMA, MAX_SIGMA = 0.25, 1000
BOX_SIZE = 3
_RADIUS_IN_SIGMAS = 4


def gaussian(image: ArrayLike, sigma: float = SIGMA, border: str = DEFAULT_BORDER) -> np.ndarray:
    """Blur with weights ∝ exp(−(u² + v²) / 2σ²) that reach 4σ and sum to 1.

    Parameters
    ----------
    image : array_like of shape (height, width)
        A grey image, in any units.
    sigma : float
        The Gaussian's standard deviation σ, in pixels. 0 copies the image.
    border : {"zero", "nearest", "reflect", "mirror", "wrap"}
        What lies beyond the image, as in SciPy, where "zero" is "constant".

    Returns
    -------
    ndarray of shape (height, width)
        The blurred image.

    Examples
    --------
    >>> from bovw import imaging
    >>> imaging.gaussian([[0, 0, 0, 1, 0, 0, 0]], sigma=1).round(2)
    array([[0.  , 0.05, 0.24, 0.4 , 0.24, 0.05, 0.  ]], dtype=float32)
    """
    weights = gaussian_weights(float(sigma))
    return separable(as_pixels(image), weights, weights, border_code(border))


def box(image: ArrayLike, size: int = BOX_SIZE, border: str = DEFAULT_BORDER) -> np.ndarray:
    """Replace each pixel by the mean of the square around it.

    Parameters
    ----------
    image : array_like of shape (height, width)
        A grey image, in any units.
    size : int
        The square's side, an odd number of pixels.
    border : {"zero", "nearest", "reflect", "mirror", "wrap"}
        What lies beyond the image, as in SciPy, where "zero" is "constant".

    Returns
    -------
    ndarray of shape (height, width)
        The blurred image.

    Examples
    --------
    >>> from bovw import imaging
    >>> imaging.box([[0, 0, 9, 0, 0]], size=3).round(2)
    array([[0., 3., 3., 3., 0.]], dtype=float32)
    """
    check_count("size", size, 1, 2 * MAX_SIGMA + 1)
    if size % 2 == 0:
        raise InputError(f"size must be odd, so that the box has a centre. Use {size - 1} or {size + 1}.")
    weights = np.full(size, 1 / size, np.float32)
    return separable(as_pixels(image), weights, weights, border_code(border))


@lru_cache(maxsize=256)
def gaussian_weights(sigma: float, order: int = 0, reach: float = _RADIUS_IN_SIGMAS) -> np.ndarray:
    """The kernel whose correlation gives the Gaussian blur (order 0), or its first or second derivative.

    It is cut off at `reach` · σ. Callers share the array, and must not change it.
    """
    check_range("sigma", sigma, MIN_DERIVATIVE_SIGMA if order else 0, MAX_SIGMA)
    radius = int(reach * sigma + 0.5)
    if radius == 0:
        return np.ones(1, np.float32)
    u = np.arange(-radius, radius + 1) / sigma
    bell = np.exp(-u * u / 2)
    factor = (1, u / sigma, (u * u - 1) / sigma**2)[order]
    return (factor * bell / bell.sum()).astype(np.float32)
