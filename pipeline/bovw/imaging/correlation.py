"""Correlation and convolution with any kernel, by whichever of three routes is quickest."""

import numpy as np
from numpy.typing import ArrayLike

from bovw.imaging.arrays import as_image, as_numbers
from bovw.imaging.borders import border_code, pad
from bovw.imaging.separable import separable, weighted_sum
from bovw.jit import kernel as compiled

KERNEL_BORDER = "zero"

# A pixel costs about as much through the FFT as this many weights do directly.
_FFT_FROM_WEIGHTS = 400


def correlate(image: ArrayLike, kernel: ArrayLike, border: str = KERNEL_BORDER) -> np.ndarray:
    """G[i, j] = Σ F[u, v] · I[i + u, j + v], with u and v counted from the kernel's element size // 2.

    The image may be a 1-D signal. A 1-D kernel runs along the rows.

    >>> correlate([0, 0, 1, 0, 0], [3, 5, 2])
    array([0., 2., 5., 3., 0.], dtype=float32)
    """
    code, weights = border_code(border), _centred(kernel)
    values = as_numbers(image, "The image")
    pixels = as_image(values[None] if values.ndim == 1 else values)
    if factors := _factors(weights):
        result = separable(pixels, *factors, code)
    else:
        padded = pad(pixels, len(weights) // 2, weights.shape[1] // 2, code)
        route = _through_fft if np.count_nonzero(weights) >= _FFT_FROM_WEIGHTS else _directly
        result = route(padded, weights, pixels.shape)
    return result.reshape(values.shape)


def convolve(image: ArrayLike, kernel: ArrayLike, border: str = KERNEL_BORDER) -> np.ndarray:
    """Correlate with the kernel flipped on both axes."""
    return correlate(image, _centred(kernel)[::-1, ::-1], border)


def _centred(kernel: ArrayLike) -> np.ndarray:
    """Make both sides odd, with zeros at the end."""
    weights = as_image(np.atleast_2d(as_numbers(kernel, "The kernel")), "The kernel")
    height, width = weights.shape
    centred = np.zeros((height | 1, width | 1), np.float32)
    centred[:height, :width] = weights
    return centred


def _factors(weights: np.ndarray) -> tuple[np.ndarray, np.ndarray] | None:
    """The column and the row whose outer product is the kernel, if there are such."""
    y, x = divmod(int(np.abs(weights).argmax()), weights.shape[1])
    down, across = weights[:, x] / (weights[y, x] or 1), weights[y]
    exact = np.abs(down[:, None] * across - weights) <= 4e-7 * np.abs(weights)
    return (down, across) if exact.all() else None


def _directly(padded: np.ndarray, weights: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    rows, columns = np.nonzero(weights)
    out = np.empty(shape, np.float32)
    _sum_shifts(padded, rows * padded.shape[1] + columns, weights[rows, columns], out)
    return out


@compiled
def _sum_shifts(padded: np.ndarray, starts: np.ndarray, weights: np.ndarray, out: np.ndarray) -> None:
    for y in range(len(out)):
        weighted_sum(padded[y:], starts, weights, out, y * out.shape[1], out.shape[1])


def _through_fft(padded: np.ndarray, weights: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    from scipy import fft

    size = [fft.next_fast_len(side, real=True) for side in padded.shape]
    spectrum = fft.rfft2(padded, size)
    # Transforming the kernel's few rows first skips all the rows of zeros.
    spectrum *= fft.fft(fft.rfft(weights, size[1]), size[0], axis=0).conj()
    return fft.irfft2(spectrum, size, overwrite_x=True)[: shape[0], : shape[1]].copy()
