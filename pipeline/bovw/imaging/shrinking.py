"""Shrinking (h, w, c) samples with any number of channels."""

import cv2
import numpy as np
from PIL import Image

from bovw.imaging.sizes import Size

# Below this many pixels the better filter costs too little to matter.
_WORTH_HALVING = 1_000_000
# So many rows are halved at a time, so that the steps between stay in the cache.
_STRIP_ROWS = 128
_OPENCV_TYPES = (np.uint16, np.int16, np.float32, np.float64)


def quickly_shrunk(samples: np.ndarray, size: Size) -> np.ndarray:
    """Shrink a large picture in its own number type, mostly by averaging 2×2 blocks. Return others whole."""
    height, width, count = samples.shape
    times = min(width // size[0], height // size[1]).bit_length() - 1
    if times == 0 or width * height < _WORTH_HALVING:
        return samples
    if count > 1 and not samples.flags.c_contiguous:
        return cv2.merge([quickly_shrunk(plane, size) for plane in np.dsplit(samples, count)])
    whole = samples[: height >> times << times, : width >> times << times]
    rows = max(_STRIP_ROWS, 2**times)
    halved = np.concatenate([_halved(whole[top : top + rows], times) for top in range(0, len(whole), rows)])
    # Less than a factor of two is left, so interpolation skips no sample.
    return np.atleast_3d(cv2.resize(halved, size, interpolation=cv2.INTER_LINEAR))


def _halved(strip: np.ndarray, times: int) -> np.ndarray:
    native = strip.dtype.newbyteorder("=")
    strip = strip.astype(native if native in _OPENCV_TYPES else np.promote_types(native, "f4"), copy=False)
    for _ in range(times):  # OpenCV vectorises a factor of two, and no other.
        strip = cv2.resize(strip, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    return strip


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
