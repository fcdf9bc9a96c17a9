"""Colours as a viewer shows them: Pillow's many modes as grey or RGB, on white, and in sRGB."""

import io
from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image

if TYPE_CHECKING:
    from PIL.ImageCms import ImageCmsTransform

# The many profiles that stand for sRGB differ by up to this many levels, and pictures in them are left alone.
_SAME_LEVELS = 3
# PNG gives its transparent colour at the file's depth, and Pillow gives the pixels in 8 bits.
_KEY_TO_EIGHT_BITS = {"L;2": 85, "L;4": 17}


def eight_bit(image: Image.Image, cmyk_profile: bytes | None) -> Image.Image:
    """Return the picture in mode L, LA, RGB or RGBA. A transparent colour or palette is laid on white."""
    if image.mode == "CMYK" and cmyk_profile and (transform := _transform(cmyk_profile, "CMYK")):
        return transform.apply(image)
    if image.mode in ("L", "LA", "RGB", "RGBA") and "transparency" not in image.info:
        return image
    for tile in getattr(image, "tile", ()):
        if tile.args in _KEY_TO_EIGHT_BITS and "transparency" in image.info:
            image.info["transparency"] *= _KEY_TO_EIGHT_BITS[tile.args]
    return on_white(image)


def on_white(image: Image.Image) -> Image.Image:
    """Return the picture in mode L or RGB."""
    mode = "L" if _is_grey(image) else "RGB"
    if not image.has_transparency_data:
        return image.convert(mode)
    with_alpha = image if image.mode == "RGBA" else image.convert("RGBA")
    page = Image.new("RGB", image.size, "white")
    page.paste(with_alpha, mask=with_alpha)
    return page if mode == "RGB" else page.convert(mode)


def _is_grey(image: Image.Image) -> bool:
    if image.mode in ("P", "PA"):
        palette = image.getpalette() or []
        return palette[0::3] == palette[1::3] == palette[2::3]
    return Image.getmodebase(image.mode) == "L"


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
