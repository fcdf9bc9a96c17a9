"""A decoder's samples, of any depth and with any transparency, to grey or RGB on white."""

import numpy as np
from PIL import Image

_SENSOR_DEPTHS = (8, 10, 12, 14, 16)
# Resampling and sharpening push floats a little past [0, 1].
_OVERSHOOT = 0.25
# Data that all lies below this would be black if it were taken for 8-bit levels.
_LEAST_VISIBLE = 32
# PNG gives its transparent colour at the file's depth, and Pillow gives the pixels in 8 bits.
_KEY_TO_EIGHT_BITS = {"L;2": 85, "L;4": 17, "RGB;16B": 1 / 256}


def eight_bit_on_white(image: Image.Image) -> Image.Image:
    """Return the picture in mode L or RGB."""
    if image.mode in ("L", "RGB") and "transparency" not in image.info:
        return image
    for tile in getattr(image, "tile", ()):
        if tile.args in _KEY_TO_EIGHT_BITS and "transparency" in image.info:
            key = (np.array(image.info["transparency"]) * _KEY_TO_EIGHT_BITS[tile.args]).astype(int)
            image.info["transparency"] = tuple(key.tolist()) if key.ndim else int(key)
    mode = "L" if _is_grey(image) else "RGB"
    if not image.has_transparency_data:
        return image.convert(mode)
    with_alpha = image if image.mode == "RGBA" else image.convert("RGBA")
    page = Image.new("RGB", image.size, "white")
    page.paste(with_alpha, mask=with_alpha)
    return page if mode == "RGB" else page.convert(mode)


def unit_range_on_white(samples: np.ndarray, hidden: np.ndarray | None = None) -> np.ndarray:
    """Return (h, w) or (h, w, 3) float32 in [0, 1]. Pixels that are `hidden` or not finite are white."""
    alpha = None
    if samples.ndim == 3 and samples.shape[2] in (2, 4):
        alpha = samples[..., -1]
        samples = samples[..., :3] if samples.shape[2] == 4 else samples[..., 0]
    if samples.dtype.kind == "f" and not np.isfinite(samples).all():
        hidden = ~np.isfinite(samples)
        samples = np.where(hidden, 0, samples)
    pixels = _unit_range(samples)
    if alpha is not None:
        opacity = _unit_range(alpha)
        pixels = 1 - (1 - pixels) * (opacity if pixels.ndim == 2 else opacity[..., None])
    if hidden is not None:
        pixels[hidden] = 1
    return pixels


def _is_grey(image: Image.Image) -> bool:
    if image.mode in ("P", "PA"):
        palette = image.getpalette() or []
        return palette[0::3] == palette[1::3] == palette[2::3]
    return Image.getmodebase(image.mode) == "L"


def _unit_range(samples: np.ndarray) -> np.ndarray:
    black, white = _black_and_white(samples)
    pixels = np.empty(samples.shape, np.float32)
    np.divide(samples - np.float64(black) if black else samples, np.float64(white - black), out=pixels)
    return pixels.clip(0, 1, out=pixels)


def _black_and_white(samples: np.ndarray) -> tuple[float, float]:
    """Guess the range of the data, which is often narrower than that of the type that stores it."""
    low, high = float(samples.min()), float(samples.max())
    floats = samples.dtype.kind == "f"
    if floats and low >= -_OVERSHOOT and high <= 1 + _OVERSHOOT:
        return 0, 1
    if floats and low >= -255 * _OVERSHOOT and 255 <= high <= 255 * (1 + _OVERSHOOT):
        return 0, 255
    if low < 0:
        return low, max(high, 0)
    if high >= 2 ** _SENSOR_DEPTHS[-1] or high < _LEAST_VISIBLE:
        return 0, max(high, 1)
    if not floats and high > 255 and _widened_from_eight_bits(samples):
        return 0, 2**16 - 1
    return 0, next(2**depth - 1 for depth in _SENSOR_DEPTHS if high < 2**depth)


def _widened_from_eight_bits(samples: np.ndarray) -> bool:
    """A dark picture that was multiplied by 257 or 256 must not be taken for bright 12-bit data."""
    return any(not (samples[-1] % step).any() and not (samples % step).any() for step in (257, 256))
