"""The Fourier magnitude picture, and Butterworth's low- and high-pass filters.

Butterworth, "On the theory of filter amplifiers", Experimental Wireless and the Wireless Engineer, 1930.
"""

import numpy as np
from numpy.typing import ArrayLike

from bovw.errors import check_range
from bovw.imaging.arrays import as_image, check_count

CUTOFF = 0.05
ORDER = 2


def spectrum(image: ArrayLike) -> np.ndarray:
    """Compute the centred log-magnitude of the Fourier transform, log(1 + abs(F)).

    Parameters
    ----------
    image : array_like of shape (height, width)
        A grey image, in any units.

    Returns
    -------
    ndarray of shape (height, width)
        Frequency zero is at row height // 2 and column width // 2.

    Examples
    --------
    >>> import numpy as np
    >>> from bovw import imaging
    >>> stripes = np.tile([1, 0, -1, 0], (8, 2))  # Two cycles across.
    >>> np.argwhere(imaging.spectrum(stripes) > 1).tolist()
    [[4, 2], [4, 6]]
    """
    from scipy import fft

    return fft.fftshift(np.log1p(np.abs(fft.fft2(as_image(image)))))


def low_pass(image: ArrayLike, cutoff: float = CUTOFF, order: int = ORDER) -> np.ndarray:
    """Keep the low frequencies, with Butterworth's filter.

    Each frequency f is multiplied by 1 / (1 + (f / cutoff)^(2 · order)). The image is taken to repeat.

    Parameters
    ----------
    image : array_like of shape (height, width)
        A grey image, in any units.
    cutoff : float
        The frequency at which the gain is ½, in cycles per pixel, up to 0.5.
    order : int
        The steepness. A high order nears the ideal filter, and rings as it does.

    Returns
    -------
    ndarray of shape (height, width)
        The filtered image, with the same mean.

    References
    ----------
    Butterworth, "On the theory of filter amplifiers", Experimental Wireless and the Wireless Engineer, 1930.

    Examples
    --------
    >>> from bovw import imaging
    >>> imaging.low_pass([[0, 1, 0, 1]]).round(2)
    array([[0.5, 0.5, 0.5, 0.5]], dtype=float32)
    """
    from scipy import fft

    check_range("cutoff", cutoff, 1e-6, 0.5)
    check_count("order", order, 1, 1000)
    pixels = as_image(image)
    down = np.square(fft.fftfreq(pixels.shape[0], cutoff), dtype=np.float32)
    across = np.square(fft.rfftfreq(pixels.shape[1], cutoff), dtype=np.float32)
    gain = down[:, None] + across
    with np.errstate(over="ignore"):
        gain **= order
    gain += 1
    frequencies = fft.rfft2(pixels)
    frequencies *= np.reciprocal(gain, out=gain)
    return fft.irfft(fft.ifft(frequencies, axis=0, overwrite_x=True), pixels.shape[1])


def high_pass(image: ArrayLike, cutoff: float = CUTOFF, order: int = ORDER) -> np.ndarray:
    """Keep the high frequencies: the image minus its `low_pass`.

    Parameters
    ----------
    image : array_like of shape (height, width)
        A grey image, in any units.
    cutoff : float
        The frequency at which the gain is ½, in cycles per pixel, up to 0.5.
    order : int
        The steepness. A high order nears the ideal filter, and rings as it does.

    Returns
    -------
    ndarray of shape (height, width)
        The filtered image, with mean 0.

    References
    ----------
    Butterworth, "On the theory of filter amplifiers", Experimental Wireless and the Wireless Engineer, 1930.

    Examples
    --------
    >>> from bovw import imaging
    >>> imaging.high_pass([[0, 1, 0, 1]]).round(2)
    array([[-0.5,  0.5, -0.5,  0.5]], dtype=float32)
    """
    low = low_pass(image, cutoff, order)
    return np.subtract(image, low, out=low, dtype=np.float32)
