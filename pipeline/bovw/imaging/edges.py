"""Edge maps: Canny's, and Marr and Hildreth's zero crossings.

Canny, "A computational approach to edge detection", TPAMI, 1986.
Marr and Hildreth, "Theory of edge detection", Proceedings of the Royal Society B, 1980.
"""

import math

import numpy as np
from numpy.typing import ArrayLike

from bovw.errors import InputError, check_range
from bovw.imaging.arrays import as_fractions
from bovw.imaging.gradients import LOG_SIGMA, SOBEL, gradient_row, laplacian_of_gaussian
from bovw.imaging.smoothing import MAX_SIGMA, SIGMA, gaussian
from bovw.jit import inlined, kernel

CANNY_LOW, CANNY_HIGH = 0.1, 0.2
CROSSING_THRESHOLD = 0.01

_SOBEL_GAIN = 8
_WEAK, _STRONG = 1, 2
_TAN_22_5 = np.float32(math.tan(math.pi / 8))


def canny(
    image: ArrayLike, sigma: float = SIGMA, low: float = CANNY_LOW, high: float = CANNY_HIGH
) -> np.ndarray:
    """Find edges by Canny's method: blur, gradient, non-maximum suppression and hysteresis.

    A ridge of the gradient is an edge if a chain of pixels above `low` joins it to one above `high`.

    Parameters
    ----------
    image : array_like of shape (height, width)
        A grey image in [0, 1]. uint8 and uint16 are read as fractions of white.
    sigma : float
        The σ of the blur, in pixels. 0 skips it.
    low, high : float
        The thresholds. As in OpenCV and scikit-image, they apply to Sobel's magnitude without its factor 1/8.

    Returns
    -------
    ndarray of bool, of shape (height, width)
        Edges one pixel wide, with none in the outermost pixels.

    References
    ----------
    Canny, "A computational approach to edge detection", TPAMI, 1986.

    Examples
    --------
    >>> import numpy as np
    >>> from bovw import imaging
    >>> step = np.tile([0, 0, 0, 0.5, 1, 1, 1], (5, 1))
    >>> imaging.canny(step)[2].astype(int)
    array([0, 0, 0, 1, 0, 0, 0])
    """
    check_canny_settings(sigma, low, high)
    smooth = gaussian(as_fractions(image), sigma)
    ridges = np.zeros(smooth.shape, np.uint8)
    _mark_ridges(smooth, low / _SOBEL_GAIN, high / _SOBEL_GAIN, ridges)
    # The blurred image is no longer needed, and has room for the index of every pixel.
    _hysteresis(ridges, smooth.view(np.uint32).ravel())
    return ridges.view(bool)


def check_canny_settings(sigma: float, low: float, high: float) -> None:
    check_range("sigma", sigma, 0, MAX_SIGMA)
    check_range("low", low, 0)
    check_range("high", high, 0)
    if low > high:
        raise InputError(f"low ({low:g}) is above high ({high:g}). Raise high, or lower low.")


def zero_crossings(
    image: ArrayLike, sigma: float = LOG_SIGMA, threshold: float = CROSSING_THRESHOLD
) -> np.ndarray:
    """Find edges where the Laplacian of Gaussian changes sign.

    Parameters
    ----------
    image : array_like of shape (height, width)
        A grey image in [0, 1]. uint8 and uint16 are read as fractions of white.
    sigma : float
        The Gaussian's standard deviation σ, in pixels.
    threshold : float
        The step in σ²∇²(G ∗ f) between two neighbours that a change of sign must exceed.

    Returns
    -------
    ndarray of bool, of shape (height, width)
        Of each such pair of pixels, the one nearer to zero is marked.

    References
    ----------
    Marr and Hildreth, "Theory of edge detection", Proceedings of the Royal Society B, 1980.

    Examples
    --------
    >>> import numpy as np
    >>> from bovw import imaging
    >>> step = np.tile([0, 0, 0, 0.5, 1, 1, 1], (5, 1))
    >>> imaging.zero_crossings(step, sigma=1)[2].astype(int)
    array([0, 0, 0, 1, 0, 0, 0])
    """
    check_range("threshold", threshold, 0)
    response = laplacian_of_gaussian(as_fractions(image), sigma)
    edges = np.zeros(response.shape, bool)
    for values, marks in ((response, edges), (response.T, edges.T)):
        first, second = values[:-1], values[1:]
        crosses = ((first > 0) != (second > 0)) & (np.abs(first - second) > threshold / sigma**2)
        first_is_nearer = np.abs(first) <= np.abs(second)
        marks[:-1] |= crosses & first_is_nearer
        marks[1:] |= crosses & ~first_is_nearer
    return edges


@kernel
def _mark_ridges(image: np.ndarray, low: float, high: float, ridges: np.ndarray) -> None:
    """Mark the gradient's ridges as weak or strong. Three rows are kept, and magnitudes stay squared."""
    height, width = image.shape
    ring = np.empty((3, 3, width), np.float32)
    for y in range(height):
        dx, dy, squares = ring[y % 3, 0], ring[y % 3, 1], ring[y % 3, 2]
        gradient_row(image, y, SOBEL, dx, dy)
        for x in range(width):
            squares[x] = dx[x] * dx[x] + dy[x] * dy[x]
        if y >= 2:
            above, here = ring[(y - 2) % 3, 2], ring[(y - 1) % 3]
            _suppress_non_maxima(
                above, here, squares, np.float32(low * low), np.float32(high * high), ridges[y - 1]
            )


@inlined
def _suppress_non_maxima(
    above: np.ndarray, here: np.ndarray, below: np.ndarray, low: np.float32, high: np.float32, out: np.ndarray
) -> None:
    # All four directions are tested and one answer kept: without branches, the loop vectorises.
    for x in range(len(out) - 2):
        dx, dy, square = here[0, x + 1], here[1, x + 1], here[2, x + 1]
        across = (square > here[2, x]) & (square >= here[2, x + 2])
        down = (square > above[x + 1]) & (square >= below[x + 1])
        falling = (square > above[x]) & (square > below[x + 2])
        rising = (square > above[x + 2]) & (square > below[x])
        is_across, is_down = abs(dy) < _TAN_22_5 * abs(dx), abs(dx) < _TAN_22_5 * abs(dy)
        is_falling = dx * dy > 0
        diagonal = (is_falling & falling) | (~is_falling & rising)
        ridge = (is_across & across) | (is_down & down) | (~(is_across | is_down) & diagonal)
        out[x + 1] = np.uint8(ridge & (square > low)) + np.uint8(ridge & (square > high))


@kernel
def _hysteresis(ridges: np.ndarray, queue: np.ndarray) -> None:
    """Leave 1 in the strong pixels and in the weak ones that are joined to them, and 0 elsewhere."""
    width, marks = ridges.shape[1], ridges.reshape(-1)
    whole = len(marks) // 8
    words = marks[: 8 * whole].view(np.uint64)
    count = 0
    for word in range(whole + 1):
        if word == whole or words[word] & np.uint64(0x0101010101010101 * _STRONG):
            for at in range(8 * word, min(8 * word + 8, len(marks))):
                queue[count] = at
                count += marks[at] == _STRONG
    while count:
        count -= 1
        at = int(queue[count])
        for offset in (-width - 1, -width, 1 - width, -1, 1, width - 1, width, width + 1):
            if marks[at + offset] == _WEAK:
                marks[at + offset] = _STRONG
                queue[count] = at + offset
                count += 1
    for at in range(len(marks)):
        marks[at] = marks[at] == _STRONG
