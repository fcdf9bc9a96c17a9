"""Embedded ICC profiles: colours are brought to sRGB."""

import io
from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image

if TYPE_CHECKING:
    from PIL.ImageCms import ImageCmsTransform

# The many profiles that stand for sRGB differ by up to this many levels, and pictures in them are left alone.
_SAME_LEVELS = 3


def in_srgb(pixels: np.ndarray, profile: bytes | None) -> np.ndarray:
    """Convert (h, w, 3) uint8, or float32 in [0, 1]. Other pixels come back as they are."""
    if not profile or pixels.shape[2:] != (3,) or (transform := _transform(profile, "RGB")) is None:
        return pixels
    if pixels.dtype == np.uint8:
        return np.asarray(transform.apply(Image.fromarray(pixels)))
    # Pillow converts only 8 bits, so the finer part is added back.
    levels = np.rint(pixels * 255).astype(np.uint8)
    change = np.subtract(in_srgb(levels, profile), levels, dtype=np.float32)
    return (pixels + change / 255).clip(0, 1)


def from_cmyk(image: Image.Image, profile: bytes | None) -> Image.Image:
    transform = _transform(profile, "CMYK") if profile else None
    return image.convert("RGB") if transform is None else transform.apply(image)


@lru_cache(maxsize=16)
def _transform(profile: bytes, mode: str) -> "ImageCmsTransform | None":
    """None if the profile changes nothing, is damaged or is for another mode: viewers ignore it then."""
    from PIL import ImageCms

    try:
        transform = ImageCms.buildTransform(
            ImageCms.getOpenProfile(io.BytesIO(profile)),
            ImageCms.createProfile("sRGB"),
            mode,
            "RGB",
            flags=ImageCms.Flags.NOCACHE,  # Threads share the transform.
        )
    except ImageCms.PyCMSError:
        return None
    if mode == "RGB":
        probe = np.mgrid[32:256:32, 32:256:32, 32:256:32].reshape(3, 1, -1).T.astype(np.uint8)
        if np.abs(np.asarray(transform.apply(Image.fromarray(probe)), int) - probe).max() <= _SAME_LEVELS:
            return None
    return transform
