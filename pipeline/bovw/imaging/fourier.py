"""The Fourier magnitude picture, and Butterworth's low- and high-pass filters."""

import numpy as np
from numpy.typing import ArrayLike

from bovw.errors import check_range
from bovw.imaging.arrays import as_image, check_count

CUTOFF = 0.05
ORDER = 2


def spectrum(image: ArrayLike) -> np.ndarray:
    """log(1 + |F|), with frequency zero at row height // 2 and column width // 2."""
    from scipy import fft

    return fft.fftshift(np.log1p(np.abs(fft.fft2(as_image(image)))))


def low_pass(image: ArrayLike, cutoff: float = CUTOFF, order: int = ORDER) -> np.ndarray:
    """Multiply each frequency f, in cycles per pixel, by 1 / (1 + (f / cutoff)^(2 · order)).

    A high order nears the ideal filter, and rings as it does. The image is taken to repeat.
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
    """The image minus its `low_pass`."""
    low = low_pass(image, cutoff, order)
    return np.subtract(image, low, out=low, dtype=np.float32)
