"""Correlation and convolution with any kernel, by whichever of three routes is quickest."""

from typing import Final

import numpy as np
from numpy.typing import ArrayLike

from bovw.imaging.arrays import as_image, as_numbers, as_pixels, check_finite
from bovw.imaging.borders import border_code, border_sources, fill_margins
from bovw.imaging.separable import separable, weighted_sum
from bovw.jit import kernel as compiled

KERNEL_BORDER = "zero"

# A pixel costs about as much through the FFT as this many weights do directly.
_FFT_FROM_WEIGHTS = 400
_ROUNDING = 4e-7
#: What `numpy.pad` calls each of BORDERS.
_NUMPY_MODES: Final = ("constant", "edge", "symmetric", "reflect", "wrap")


def correlate(image: ArrayLike, kernel: ArrayLike, border: str = KERNEL_BORDER) -> np.ndarray:
    """Correlate with a kernel: G[i, j] = Σ F[u, v] · I[i + u, j + v].

    u and v count from the kernel's element size // 2. A separable kernel takes two 1-D passes, and another
    large one goes through the FFT.

    Parameters
    ----------
    image : array_like of shape (height, width) or (length,)
        A grey image or a 1-D signal, in any units.
    kernel : array_like of shape (rows, columns) or (columns,)
        The weights F. A 1-D kernel runs along the rows.
    border : {"zero", "nearest", "reflect", "mirror", "wrap"}
        What lies beyond the image, as in SciPy, where "zero" is "constant".

    Returns
    -------
    ndarray
        G, in the image's shape.

    Examples
    --------
    >>> from bovw import imaging
    >>> imaging.correlate([0, 0, 1, 0, 0], [3, 5, 2])
    array([0., 2., 5., 3., 0.], dtype=float32)
    """
    code, weights = border_code(border), _centred(kernel)
    values = as_numbers(image, "The image")
    pixels = as_pixels(values[None] if values.ndim == 1 else values)
    down, across = np.empty(len(weights), np.float32), np.empty(weights.shape[1], np.float32)
    if _factorise(weights, down, across):
        result = separable(pixels, down, across, code)
    elif np.count_nonzero(weights) >= _FFT_FROM_WEIGHTS:
        result = _through_fft(pixels, weights, code)
    else:
        result = np.empty_like(pixels)
        check_finite(_directly(pixels, weights, code, result))
    return result.reshape(values.shape)


def convolve(image: ArrayLike, kernel: ArrayLike, border: str = KERNEL_BORDER) -> np.ndarray:
    """Convolve with a kernel: `correlate` with it flipped on both axes.

    Parameters
    ----------
    image : array_like of shape (height, width) or (length,)
        A grey image or a 1-D signal, in any units.
    kernel : array_like of shape (rows, columns) or (columns,)
        The weights F. A 1-D kernel runs along the rows.
    border : {"zero", "nearest", "reflect", "mirror", "wrap"}
        What lies beyond the image, as in SciPy, where "zero" is "constant".

    Returns
    -------
    ndarray
        The result, in the image's shape.

    Examples
    --------
    >>> from bovw import imaging
    >>> imaging.convolve([0, 0, 1, 0, 0], [3, 5, 2])
    array([0., 3., 5., 2., 0.], dtype=float32)
    """
    return correlate(image, _centred(kernel)[::-1, ::-1], border)


def _centred(kernel: ArrayLike) -> np.ndarray:
    """Make both sides odd, with zeros at the end."""
    weights = as_image(np.atleast_2d(as_numbers(kernel, "The kernel")), "The kernel")
    height, width = weights.shape
    centred = np.zeros((height | 1, width | 1), np.float32)
    centred[:height, :width] = weights
    return centred


@compiled
def _factorise(weights: np.ndarray, down: np.ndarray, across: np.ndarray) -> bool:
    """Say whether the kernel is the outer product of a column and a row, and if so write them."""
    top = left = 0
    for y, x in np.ndindex(weights.shape):
        if abs(weights[y, x]) > abs(weights[top, left]):
            top, left = y, x
    for y, x in np.ndindex(weights.shape):
        down[y], across[x] = weights[y, left] / weights[top, left], weights[top, x]
        if not abs(down[y] * across[x] - weights[y, x]) <= _ROUNDING * abs(weights[y, x]):
            return False
    return True


@compiled
def _directly(image: np.ndarray, weights: np.ndarray, border: int, out: np.ndarray) -> bool:
    """Fill `out`, and say whether the image was finite. Only the padded rows under the kernel are kept."""
    (height, width), (tall, wide) = image.shape, weights.shape
    rows, columns = border_sources(height, tall // 2, border), border_sources(width, wide // 2, border)
    ring = np.empty((tall, len(columns)), np.float32)
    starts, taps = np.empty(weights.size, np.intp), np.empty(weights.size, np.float32)
    poison = np.float32(0)
    for newest in range(len(rows)):
        line = ring[newest % tall]
        starts[0], taps[0] = max(rows[newest], 0) * width, rows[newest] >= 0
        poison += weighted_sum(image, starts, taps[:1], line, wide // 2, width)
        fill_margins(line, columns, wide // 2)
        y, count = newest - tall + 1, 0
        if y < 0:
            continue
        for u in range(tall):
            start = (y + u) % tall * len(columns)
            for v in range(wide):
                starts[count], taps[count] = start + v, weights[u, v]
                count += weights[u, v] != 0
        weighted_sum(ring, starts, taps[:count], out, y * width, width)
    return poison == 0


def _through_fft(image: np.ndarray, weights: np.ndarray, border: int) -> np.ndarray:
    from scipy import fft

    margins = [(side // 2, side // 2) for side in weights.shape]
    padded = np.pad(as_image(image), margins, _NUMPY_MODES[border])
    size = [fft.next_fast_len(side, real=True) for side in padded.shape]
    spectrum = fft.rfft2(padded, size)
    # Transforming the kernel's few rows first skips all the rows of zeros.
    spectrum *= fft.fft(fft.rfft(weights, size[1]), size[0], axis=0).conj()
    return fft.irfft2(spectrum, size, overwrite_x=True)[: len(image), : image.shape[1]].copy()
