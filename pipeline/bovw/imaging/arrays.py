"""Turning what a caller gives into the one kind of array that the kernels take."""

from numbers import Integral

import numpy as np
from numpy.typing import ArrayLike

from bovw.errors import InputError, check_range
from bovw.jit import kernel

_WHITE = {"u1": 255, "u2": 65535}


def as_image(image: ArrayLike, name: str = "The image") -> np.ndarray:
    """Return a finite, C-contiguous, 2-D float32 array with the same values. It may be `image` itself."""
    pixels = as_pixels(image, name)
    check_finite(_is_finite(pixels), name)
    return pixels


def as_pixels(image: ArrayLike, name: str = "The image") -> np.ndarray:
    """`as_image` for a kernel that looks for NaN as it goes, which saves reading a large image twice."""
    array = as_numbers(image, name)
    if array.ndim != 2 or array.size == 0:
        advice = " Make it grey, or take one channel at a time." if array.ndim == 3 else ""
        raise InputError(f"{name} must be a 2-D array that is not empty, not of shape {array.shape}.{advice}")
    if array.dtype == np.float32 and array.flags.carray:
        return array
    with np.errstate(over="ignore"):
        return np.array(array, np.float32, order="C")


def as_numbers(values: ArrayLike, name: str) -> np.ndarray:
    try:
        array = np.asarray(values)
    except ValueError:
        raise InputError(f"{name} has rows of different lengths. Make them equal.") from None
    if array.dtype.kind not in "buif":
        raise InputError(f"{name} must be an array of real numbers, not of {array.dtype.name}.")
    return array


def as_fractions(image: ArrayLike) -> np.ndarray:
    """Read 8- and 16-bit integers as fractions of white, for methods whose thresholds assume [0, 1]."""
    array = as_numbers(image, "The image")
    white = _WHITE.get(array.dtype.str[1:]) if array.dtype.kind == "u" else None
    return array / np.float32(white) if white else array


def into_unit_range(image: np.ndarray) -> np.ndarray:
    """Squeeze an image just enough to fit in [0, 1]."""
    low, high = min(float(image.min()), 0), max(float(image.max()), 1)
    if (low, high) == (0, 1):
        return image
    return np.clip(image * (1 / (high - low)) - low / (high - low), 0, 1)


def check_finite(finite: bool, name: str = "The image") -> None:
    if not finite:
        raise InputError(f"{name} holds NaN or infinity. Replace those values, as numpy.nan_to_num does.")


def check_count(name: str, value: int, low: int, high: float = np.inf) -> None:
    if type(value) is not int and not isinstance(value, Integral):
        raise InputError(f"{name} must be a whole number, not {value!r}.")
    check_range(name, value, low, high)


@kernel
def _is_finite(image: np.ndarray) -> bool:
    values = image.reshape(-1)
    poison = np.float32(0)
    for i in range(len(values)):
        poison += values[i] * np.float32(0)
    return poison == 0
