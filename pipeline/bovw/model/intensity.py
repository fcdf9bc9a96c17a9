"""One range of values for all the images of a data set that are deeper than 8 bits."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from bovw.imaging.pixels import PixelSettings
from bovw.imaging.reading import Picture
from bovw.model.bands import Bands

# The whites of floats and of sensors. Going up to one leaves room for images brighter than those seen.
_WHITES = (1, 255, 1023, 4095, 16383, 65535)
# Data that fills less than this share of such a range gets a range of its own.
_LEAST_FILL = 1 / 8
# At either end, this share of the images may be clipped: flashes and dead frames set no range.
_OUTLIERS = 0.02
# At either end of one image's values, one pixel in so many may be hot or dead.
_PIXELS_AN_OUTLIER = 2000


def surveyed(read: Callable[[PixelSettings], Picture], settings: PixelSettings) -> Picture:
    """Read a picture on a scale of its own, and take hot and dead pixels out of its extent."""
    picture = read(replace(settings, range=None))
    if picture.extent is None or np.diff(_without_outliers(picture)).min() >= _LEAST_FILL:
        return picture
    # Most of its scale is empty. That scale was a guess, so it is read again on a known one.
    low, span = picture.extent[:, :1], np.diff(picture.extent)
    known = np.hstack([low, low + np.where(span > 0, span, np.maximum(np.abs(low), 1))])
    inner = _without_outliers(read(replace(settings, range=known.tolist())))
    return replace(picture, extent=np.where(np.diff(inner) > 0, low + inner * span, picture.extent))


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


def _without_outliers(picture: Picture) -> np.ndarray:
    """Each channel's low and high pixel, (c, 2)."""
    values = np.sort(np.ascontiguousarray(picture.pixels.reshape(-1, picture.channels).T))
    outliers = min(1 + values.shape[1] // _PIXELS_AN_OUTLIER, values.shape[1] // 4)
    return values[:, [outliers, -1 - outliers]].astype(np.float64)


def _channel_range(extents: np.ndarray) -> tuple[float, float]:
    low = float(np.quantile(extents[:, 0], _OUTLIERS, method="higher"))
    high = float(np.quantile(extents[:, 1], 1 - _OUTLIERS, method="lower"))
    if high <= low:  # Nearly all the images are blank here, so the others are no outliers.
        low, high = float(extents.min()), float(extents.max())
    for white in _WHITES:
        if low >= 0 and high <= white and high - low >= _LEAST_FILL * white:
            return 0.0, float(white)
    return low, high if high > low else low + max(1, abs(low))
