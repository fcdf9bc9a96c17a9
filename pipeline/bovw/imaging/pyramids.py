"""Burt and Adelson's pyramids. Pixel (x, y) of level n lies at (2ⁿx, 2ⁿy) in the image."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from bovw.errors import InputError
from bovw.imaging.arrays import as_image, as_pixels, check_count
from bovw.imaging.borders import MIRROR
from bovw.imaging.separable import separable
from bovw.jit import inlined, kernel

MIN_SIZE = 8

_BINOMIAL = np.array([1, 4, 6, 4, 1], np.float32) / 16
#: When an image is doubled, the share of each neighbour in a pixel that was there before.
_SMOOTH, _BILINEAR = 1 / 8, 0.0


def gaussian_pyramid(
    image: ArrayLike, levels: int | None = None, min_size: int = MIN_SIZE
) -> list[np.ndarray]:
    """Blur and halve until there are `levels` images, or a side would fall below `min_size`.

    The first level is the image: not a copy of it, if it is contiguous float32. An odd side rounds up.
    """
    if levels is not None:
        check_count("levels", levels, 1)
    check_count("min_size", min_size, 1)
    pyramid = [as_pixels(image)]
    while len(pyramid) != levels and pyramid[-1].size > 1 and (min(pyramid[-1].shape) + 1) // 2 >= min_size:
        pyramid.append(halve(pyramid[-1]))
    return pyramid if len(pyramid) > 1 else [as_image(pyramid[0])]


def laplacian_pyramid(
    image: ArrayLike, levels: int | None = None, min_size: int = MIN_SIZE
) -> list[np.ndarray]:
    """Each Gaussian level minus the next one expanded. The last level is the smallest Gaussian one."""
    pyramid = gaussian_pyramid(image, levels, min_size)
    return [*map(detail, pyramid, pyramid[1:]), pyramid[-1]]


def reconstruct(pyramid: Sequence[ArrayLike]) -> np.ndarray:
    """Undo `laplacian_pyramid`."""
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


def halve(image: np.ndarray) -> np.ndarray:
    return separable(image, _BINOMIAL, _BINOMIAL, MIRROR, step=2)


def detail(fine: np.ndarray, coarse: np.ndarray) -> np.ndarray:
    """What halving `fine` into `coarse` lost."""
    return _expand(coarse, _SMOOTH, -1.0, fine, np.empty_like(fine))


def double(image: np.ndarray, out: np.ndarray) -> np.ndarray:
    """Interpolate linearly: pixel (x, y) of the image becomes (2x, 2y) of `out`."""
    return _expand(image, _BILINEAR, 1.0, np.zeros((1, out.shape[1]), np.float32), out)


@kernel
def _expand(coarse: np.ndarray, side: float, sign: float, base: np.ndarray, out: np.ndarray) -> np.ndarray:
    """out = base + sign · (coarse at twice the size). A `base` of one row serves for every row."""
    height, width = coarse.shape
    outer, inner = np.float32(side), np.float32(1 - 2 * side)
    line, wide = np.empty(width + 2, np.float32), np.empty(2 * width, np.float32)
    for y in range(len(out)):
        above, here, below = (
            coarse[_within(y // 2 - 1, height)],
            coarse[y // 2],
            coarse[_within(y // 2 + 1, height)],
        )
        if y % 2:
            for x in range(width):
                line[x + 1] = np.float32(sign / 2) * (here[x] + below[x])
        else:
            for x in range(width):
                line[x + 1] = np.float32(sign) * (inner * here[x] + outer * (above[x] + below[x]))
        line[0], line[width + 1] = line[1 + _within(-1, width)], line[width]
        for x in range(width):
            wide[2 * x] = inner * line[x + 1] + outer * (line[x] + line[x + 2])
            wide[2 * x + 1] = np.float32(0.5) * (line[x + 1] + line[x + 2])
        source, target = base[y % len(base)], out[y]
        for x in range(len(target)):
            target[x] = source[x] + wide[x]
    return out


@inlined
def _within(index: int, size: int) -> int:
    """Mirror the doubled image at its edges: about the first pixel, and half a pixel past the last."""
    return min(abs(index), size - 1)
