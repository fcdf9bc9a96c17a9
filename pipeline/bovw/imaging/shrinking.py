"""Shrinking (h, w, c) samples with any number of channels."""

import cv2
import numpy as np
from PIL import Image

from bovw.imaging.sizes import Size

# Below this many pixels the better filter costs too little to matter.
_WORTH_HALVING = 1_000_000
_OPENCV_TYPES = (np.uint16, np.int16, np.float32, np.float64)


def halved(samples: np.ndarray, size: Size) -> np.ndarray:
    """Average 2×2 blocks of a large picture, in its own number type, as often as leaves at least `size`."""
    height, width, count = samples.shape
    times = min(width // size[0], height // size[1]).bit_length() - 1
    if times == 0 or width * height < _WORTH_HALVING:
        return samples
    if count > 1 and not samples.flags.c_contiguous:
        planes = [halved(plane, size)[..., 0] for plane in np.dsplit(samples, count)]
        return np.moveaxis(np.stack(planes), 0, -1)
    native = samples.dtype.newbyteorder("=")
    samples = samples.astype(
        native if native in _OPENCV_TYPES else np.promote_types(native, "f4"), copy=False
    )
    for _ in range(times):
        height, width = height // 2, width // 2
        samples = cv2.resize(
            samples[: 2 * height, : 2 * width], (width, height), interpolation=cv2.INTER_AREA
        )
    return np.atleast_3d(samples)


def resized(pixels: np.ndarray, size: Size, after_halving: bool = False) -> np.ndarray:
    """Return new, contiguous uint8 or float32 pixels."""
    if pixels.shape[1::-1] == size:
        return np.array(pixels, order="C")
    if after_halving:  # Less than a factor of two is left.
        return np.atleast_3d(cv2.resize(pixels, size, interpolation=cv2.INTER_AREA))
    if pixels.dtype == np.uint8 and pixels.shape[2] == 3:
        return resized_image(Image.fromarray(pixels), size)
    return np.dstack([resized_image(Image.fromarray(plane), size) for plane in np.moveaxis(pixels, -1, 0)])


def resized_image(
    image: Image.Image, size: Size, area: tuple[float, float, float, float] | None = None
) -> np.ndarray:
    if size != image.size:
        image = image.resize(size, Image.Resampling.BICUBIC, area, reducing_gap=3)
    return np.asarray(image)
