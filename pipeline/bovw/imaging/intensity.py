"""The intensity histogram, and histogram equalisation."""

import numpy as np
from numpy.typing import ArrayLike

from bovw.imaging.arrays import as_fractions, as_image, as_pixels, check_count, into_unit_range
from bovw.jit import inlined, kernel

LEVELS = 256

_CHUNK = 2048


def histogram(image: ArrayLike, levels: int = LEVELS) -> np.ndarray:
    """Count the pixels nearest to each of `levels` evenly spaced greys from 0 to 1.

    Parameters
    ----------
    image : array_like of shape (height, width)
        A grey image in [0, 1]. uint8 and uint16 are read as fractions of white. An image that reaches outside
        [0, 1] is first squeezed into it.
    levels : int
        The number of grey levels, from 2 to 65,536.

    Returns
    -------
    ndarray of int, of shape (levels,)
        The counts, from black to white.

    Examples
    --------
    >>> from bovw import imaging
    >>> imaging.histogram([[0, 0.1, 0.5, 1]], levels=3)
    array([2, 1, 1])
    """
    return _count_levels(image, levels)[1]


def equalize(image: ArrayLike, levels: int = LEVELS) -> np.ndarray:
    """Equalise the histogram.

    Grey level v becomes round((cdf(v) − cdf_min) / (pixels − cdf_min) · (levels − 1)), scaled to [0, 1].

    Parameters
    ----------
    image : array_like of shape (height, width)
        A grey image in [0, 1]. uint8 and uint16 are read as fractions of white. An image that reaches outside
        [0, 1] is first squeezed into it.
    levels : int
        The number of grey levels, from 2 to 65,536.

    Returns
    -------
    ndarray of shape (height, width)
        Values in [0, 1]. An image with one grey level stays as it is.

    Examples
    --------
    >>> from bovw import imaging
    >>> imaging.equalize([[0.40, 0.41, 0.42, 0.43, 0.44]]).round(2)
    array([[0.  , 0.25, 0.5 , 0.75, 1.  ]], dtype=float32)
    """
    greys, counts = _count_levels(image, levels)
    out = np.empty(greys.shape, np.float32)
    if _remap(greys.ravel(), counts, out.ravel()):
        return out
    return np.array(as_fractions(image), np.float32)


def _count_levels(image: ArrayLike, levels: int) -> tuple[np.ndarray, np.ndarray]:
    """Return each pixel's grey level, and how many pixels each level has."""
    check_count("levels", levels, 2, 2**16)
    pixels = as_pixels(as_fractions(image))
    greys = np.empty(pixels.shape, np.uint8 if levels <= 256 else np.uint16)
    counts = np.empty(levels, np.int64)
    if not _quantise(pixels.ravel(), greys.ravel(), counts):
        _quantise(into_unit_range(as_image(pixels)).ravel(), greys.ravel(), counts)
    return greys, counts


@kernel
def _quantise(pixels: np.ndarray, greys: np.ndarray, counts: np.ndarray) -> bool:
    """Fill `greys` and `counts`, or give up and return False at a pixel that is outside [0, 1]."""
    # Neighbours are often equal. Four tallies keep each from waiting for the last one's count.
    tallies = np.zeros((len(counts), 4), np.uint32)
    for start in range(0, len(pixels), _CHUNK):
        chunk = greys[start : start + _CHUNK]
        if not _round(pixels[start : start + _CHUNK], np.float32(len(counts) - 1), chunk):
            return False
        for i in range(len(chunk) // 4):
            for tally in range(4):
                tallies[chunk[4 * i + tally], tally] += 1
        for i in range(len(chunk) // 4 * 4, len(chunk)):
            tallies[chunk[i], 0] += 1
    for grey in range(len(counts)):
        counts[grey] = tallies[grey, 0] + tallies[grey, 1] + tallies[grey, 2] + tallies[grey, 3]
    return True


@inlined
def _round(pixels: np.ndarray, top: np.float32, greys: np.ndarray) -> bool:
    in_range = True
    for i in range(len(pixels)):
        in_range &= (pixels[i] >= np.float32(0)) & (pixels[i] <= np.float32(1))
        greys[i] = np.int32(pixels[i] * top + np.float32(0.5))
    return in_range


@kernel
def _remap(greys: np.ndarray, counts: np.ndarray, out: np.ndarray) -> bool:
    """Write the equalised pixels, or return False if they are all of one level."""
    top, darkest, above = len(counts) - 1, 0, 0
    table = np.zeros(len(counts), np.float32)
    for grey in range(len(counts)):
        if darkest:
            above += counts[grey]
            table[grey] = np.rint(above * top / max(len(greys) - darkest, 1)) / top
        else:
            darkest = counts[grey]
    for i in range(len(greys)):
        out[i] = table[greys[i]]
    return above > 0
