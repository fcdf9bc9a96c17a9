"""Burt and Adelson's pyramids. Pixel (x, y) of level n lies at (2ⁿx, 2ⁿy) in the image.

Burt and Adelson, "The Laplacian pyramid as a compact image code", IEEE Transactions on Communications, 1983.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from bovw.errors import InputError
from bovw.imaging.arrays import as_image, as_pixels, check_count, check_finite
from bovw.imaging.borders import MIRROR
from bovw.imaging.separable import filter_rows
from bovw.jit import inlined, kernel

MIN_SIZE = 8

_BINOMIAL = np.array([1, 4, 6, 4, 1], np.float32) / 16
#: When an image is doubled, the weight of each neighbour in a pixel that was there before.
_SMOOTH, _BILINEAR = 1 / 8, 0.0


def gaussian_pyramid(
    image: ArrayLike, levels: int | None = None, min_size: int = MIN_SIZE
) -> list[np.ndarray]:
    """Blur and halve an image again and again.

    The filter is 1 4 6 4 1 over 16, and an odd side rounds up. Pixel (x, y) of level n lies at (2ⁿx, 2ⁿy) in
    the image.

    Parameters
    ----------
    image : array_like of shape (height, width)
        A grey image, in any units.
    levels : int or None
        The most levels, counting the image. None sets no limit.
    min_size : int
        Stop before a side would fall below this many pixels.

    Returns
    -------
    list of ndarray
        The levels. The first is the image: not a copy of it, if it is contiguous float32.

    References
    ----------
    Burt and Adelson, "The Laplacian pyramid as a compact image code", IEEE Transactions on Communications,
    1983.

    Examples
    --------
    >>> import numpy as np
    >>> from bovw import imaging
    >>> [level.shape for level in imaging.gaussian_pyramid(np.ones((45, 64)))]
    [(45, 64), (23, 32), (12, 16)]
    """
    if levels is not None:
        check_count("levels", levels, 1)
    check_count("min_size", min_size, 1)
    pyramid = [as_pixels(image)]
    height, width = pyramid[0].shape
    while len(pyramid) != levels and height * width > 1:
        height, width = (height + 1) // 2, (width + 1) // 2
        if height < min_size or width < min_size:
            break
        # Straight to the kernel: on small levels, each Python call costs as much as the filter.
        level = np.empty((height, width), np.float32)
        check_finite(filter_rows(pyramid[-1], _BINOMIAL, _BINOMIAL, MIRROR, 2, level))
        pyramid.append(level)
    return pyramid if len(pyramid) > 1 else [as_image(pyramid[0])]


def laplacian_pyramid(
    image: ArrayLike, levels: int | None = None, min_size: int = MIN_SIZE
) -> list[np.ndarray]:
    """Split an image into bands: each level of `gaussian_pyramid` minus the next one expanded.

    Parameters
    ----------
    image : array_like of shape (height, width)
        A grey image, in any units.
    levels : int or None
        The most levels, counting the image. None sets no limit.
    min_size : int
        Stop before a side would fall below this many pixels.

    Returns
    -------
    list of ndarray
        The bands, the finest first, and then the smallest Gaussian level. `reconstruct` undoes it.

    References
    ----------
    Burt and Adelson, "The Laplacian pyramid as a compact image code", IEEE Transactions on Communications,
    1983.

    Examples
    --------
    >>> import numpy as np
    >>> from bovw import imaging
    >>> [float(level.mean()) for level in imaging.laplacian_pyramid(np.ones((45, 64)))]
    [0.0, 0.0, 1.0]
    """
    pyramid = gaussian_pyramid(image, levels, min_size)
    return [*map(detail, pyramid, pyramid[1:]), pyramid[-1]]


def reconstruct(pyramid: Sequence[ArrayLike]) -> np.ndarray:
    """Undo `laplacian_pyramid`.

    Parameters
    ----------
    pyramid : sequence of array_like
        The levels, the largest first. Each is half of the one before it, rounded up.

    Returns
    -------
    ndarray of shape (height, width)
        The image, in the shape of the first level.

    References
    ----------
    Burt and Adelson, "The Laplacian pyramid as a compact image code", IEEE Transactions on Communications,
    1983.

    Examples
    --------
    >>> import numpy as np
    >>> from bovw import imaging
    >>> image = np.random.default_rng(0).random((45, 64))
    >>> np.allclose(imaging.reconstruct(imaging.laplacian_pyramid(image)), image, atol=1e-6)
    True
    """
    if len(pyramid) == 0:
        raise InputError("The pyramid has no levels. Make it with laplacian_pyramid.")
    *details, image = (as_image(level, "A level") for level in pyramid)
    for level in reversed(details):
        if image.shape != tuple((side + 1) // 2 for side in level.shape):
            raise InputError(
                f"A level of shape {image.shape} is not half of the one before it, {level.shape}. "
                "Give the levels as laplacian_pyramid does, the largest first."
            )
        image = _expand(image, _SMOOTH, 1.0, level, np.empty_like(level))
    return image


def detail(fine: np.ndarray, coarse: np.ndarray) -> np.ndarray:
    """What halving `fine` into `coarse` lost."""
    return _expand(coarse, _SMOOTH, -1.0, fine, np.empty_like(fine))


def double(image: np.ndarray, out: np.ndarray) -> np.ndarray:
    """Interpolate linearly: pixel (x, y) of the image becomes (2x, 2y) of `out`."""
    return _expand(image, _BILINEAR, 1.0, np.zeros((1, out.shape[1]), np.float32), out)


@kernel
def _expand(coarse: np.ndarray, side: float, sign: float, base: np.ndarray, out: np.ndarray) -> np.ndarray:
    """out = base + sign · (coarse at twice the size). A `base` of one row serves for every row."""
    height = len(coarse)
    outer, inner, half = np.float32(sign * side), np.float32(sign * (1 - 2 * side)), np.float32(sign / 2)
    # Rows are widened first, while there are few of them, since interleaving is the slow part.
    ring = np.empty((3, 2 * coarse.shape[1]), np.float32)
    _widen(coarse[0], np.float32(side), ring[0])
    for y in range(len(out)):
        row = y // 2
        if y % 2 == 0 and row + 1 < height:
            _widen(coarse[row + 1], np.float32(side), ring[(row + 1) % 3])
        above, here, below = _within(row - 1, height) % 3, row % 3, _within(row + 1, height) % 3
        under = min(y, len(base) - 1)
        if y % 2:
            for x in range(out.shape[1]):
                out[y, x] = base[under, x] + half * (ring[here, x] + ring[below, x])
        else:
            for x in range(out.shape[1]):
                out[y, x] = base[under, x] + inner * ring[here, x] + outer * (ring[above, x] + ring[below, x])
    return out


@inlined
def _widen(row: np.ndarray, outer: np.float32, wide: np.ndarray) -> None:
    size, inner, half = len(row), np.float32(1) - outer - outer, np.float32(0.5)
    for x in range(size - 2):
        wide[2 * x + 2] = inner * row[x + 1] + outer * (row[x] + row[x + 2])
        wide[2 * x + 3] = half * (row[x + 1] + row[x + 2])
    for x in (0, size - 1):
        before, after = row[_within(x - 1, size)], row[_within(x + 1, size)]
        wide[2 * x], wide[2 * x + 1] = inner * row[x] + outer * (before + after), half * (row[x] + after)


@inlined
def _within(index: int, size: int) -> int:
    """Mirror the doubled image at its edges: about the first pixel, and half a pixel past the last."""
    return min(abs(index), size - 1)
