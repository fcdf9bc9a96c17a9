"""One range of values for all the images of a data set that are deeper than 8 bits."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

import cv2
import numpy as np

from bovw.imaging.reading.decoding import Picture
from bovw.imaging.reading.pixels import PixelSettings
from bovw.model.bands import Bands

# The whites of floats and of sensors. Going up to one leaves room for images brighter than those seen.
_WHITES = (1, 255, 1023, 4095, 16383, 65535)
# Data that fills less than this share of such a range gets a range of its own.
_LEAST_FILL = 1 / 8
# At either end, this share of the images may be clipped: flashes and dead frames set no range.
_OUTLIERS = 0.02
# At either end of one image's values, one pixel in so many may be hot or dead.
_PIXELS_PER_OUTLIER = 2000
# They matter only if the other pixels span less by this factor.
_NARROWER = 2


def surveyed(read: Callable[[PixelSettings], Picture], settings: PixelSettings) -> Picture:
    """Read a picture on a scale of its own, and take hot and dead pixels out of that and its extent."""
    picture = read(replace(settings, range=None))
    if picture.extent is None or np.array_equal(*_ends(picture)):
        return picture
    # Its scale was a guess, so it is read again on a known one.
    low, span = picture.extent[:, :1], np.diff(picture.extent)
    known = np.hstack([low, low + np.where(span > 0, span, np.maximum(np.abs(low), 1))])
    inner = _ends(read(replace(settings, range=known.tolist())))[1]
    extent = np.where(np.diff(inner) > 0, low + inner * span, picture.extent)
    scale = np.where(np.diff(extent) > 0, extent, known)
    if not Bands.of(picture).separate:
        scale = np.array([[scale.min(), scale.max()]])
    return replace(read(replace(settings, range=scale.tolist())), extent=extent)


def common_range(extents: Iterable[np.ndarray | None], bands: Bands) -> tuple[Any, ...] | None:
    """Return black and white for each separate channel, or one pair for grey and RGB. None if all are 8-bit.

    `extents` has that of each `surveyed` picture.
    """
    deep = [extent for extent in extents if extent is not None]
    if not deep:
        return None
    if not bands.separate:  # Scaling red, green and blue apart would change the colours.
        deep = [np.array([[extent[:, 0].min(), extent[:, 1].max()]]) for extent in deep]
    pairs = tuple(map(_channel_range, np.array(deep).swapaxes(0, 1)))
    return pairs if bands.separate else pairs[0]


def _ends(picture: Picture) -> np.ndarray:
    """Each channel's low and high pixel, (c, 2), first with the outliers and then without.

    Outliers are both few and alone, so thin lines are none, and nor are rare spots.
    """
    # Shrinking spreads one pixel over two by two.
    side = 2 if picture.size == (picture.width, picture.height) else 3
    square, ends = np.ones((side, side), np.uint8), []
    for plane in cv2.split(picture.pixels):
        outer = plane.min(), plane.max()
        low = cv2.dilate(plane, square, borderType=cv2.BORDER_REFLECT_101).min()
        high = cv2.erode(plane, square, borderType=cv2.BORDER_REFLECT_101).max()
        if _NARROWER * (high - low) < outer[1] - outer[0]:
            values = np.sort(plane, axis=None)
            few = min((side - 1) ** 2 * (1 + plane.size // _PIXELS_PER_OUTLIER), plane.size // 4)
            low, high = min(low, values[few]), max(high, values[-1 - few])
        ends.append([outer, (low, high) if _NARROWER * (high - low) < outer[1] - outer[0] else outer])
    return np.array(ends, np.float64).swapaxes(0, 1)


def _channel_range(extents: np.ndarray) -> tuple[float, float]:
    low = float(np.quantile(extents[:, 0], _OUTLIERS, method="higher"))
    high = float(np.quantile(extents[:, 1], 1 - _OUTLIERS, method="lower"))
    if high <= low:  # Nearly all the images are blank here, so the others are no outliers.
        low, high = float(extents.min()), float(extents.max())
    for white in _WHITES:
        if low >= 0 and high <= white and high - low >= _LEAST_FILL * white:
            return 0.0, float(white)
    return low, high if high > low else low + max(1, abs(low))
