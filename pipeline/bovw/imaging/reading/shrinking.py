"""Shrinking (h, w, c) samples with any number of channels."""

import cv2
import numpy as np
from PIL import Image

from bovw.imaging.reading.sizes import Size

# Below this many pixels the better filter costs too little to matter.
_WORTH_BINNING = 1_000_000


def quickly_shrunk(samples: np.ndarray, size: Size) -> np.ndarray:
    """Shrink a large picture before it is scaled, mostly by averaging blocks. Return others whole."""
    height, width, count = samples.shape
    times = min(width // size[0], height // size[1]).bit_length() - 1
    if times == 0 or width * height < _WORTH_BINNING:
        return samples
    if count > 1 and not samples.flags.c_contiguous:
        return cv2.merge([quickly_shrunk(plane, size) for plane in np.dsplit(samples, count)])
    from bovw.imaging.reading.binning import binned  # Photographs are read without Numba.

    # Less than a factor of two is left, so interpolation skips no sample.
    return np.atleast_3d(cv2.resize(binned(samples, 2**times), size, interpolation=cv2.INTER_LINEAR))


def resized(pixels: np.ndarray, size: Size) -> np.ndarray:
    """Return contiguous uint8 or float32 pixels."""
    if pixels.shape[1::-1] == size:
        return np.ascontiguousarray(pixels)
    if pixels.dtype == np.uint8 and pixels.shape[2] == 3:
        return resized_image(Image.fromarray(pixels), size)
    return np.dstack([resized_image(Image.fromarray(plane), size) for plane in np.moveaxis(pixels, -1, 0)])


def resized_image(
    image: Image.Image, size: Size, area: tuple[float, float, float, float] | None = None
) -> np.ndarray:
    if size != image.size:
        image = image.resize(size, Image.Resampling.BICUBIC, area, reducing_gap=3)
    return np.asarray(image)
