"""A decoder's samples, of any depth and with any transparency, to a picture."""

import cv2
import numpy as np
from PIL import Image

from bovw.imaging.reading.colours import in_srgb, on_white
from bovw.imaging.reading.opacity import is_opacity, lines_of
from bovw.imaging.reading.picture import Picture
from bovw.imaging.reading.pixels import PixelSettings, Range
from bovw.imaging.reading.raster import Raster, Undecodable, check_channels
from bovw.imaging.reading.sizes import Size

# Maps mark what lies outside them so, and the tag that says it is often lost.
_USUAL_NO_DATA, _FAR_BELOW = (-9999, -32767, -32768), -1e38
_SENSOR_DEPTHS = (8, 10, 12, 14, 16)
# Resampling and sharpening push floats a little past [0, 1].
_OVERSHOOT = 0.25
# Data that all lies below this would be black if it were taken for 8-bit levels.
_LEAST_VISIBLE = 32
# Below this many pixels the better filter costs too little to matter.
_WORTH_BINNING = 1_000_000
_NO_OPACITY = "A band that is tagged as alpha holds a picture, and is read as a channel."


def picture_of(raster: Raster, size: Size, settings: PixelSettings) -> Picture:
    """Pick the channels, scale deep data to [0, 1], lay it on white, and shrink it to `size`."""
    samples = raster.samples
    height, width, count = samples.shape
    if samples.dtype.kind not in "buif":
        raise Undecodable(f"it holds {samples.dtype}; give integers, floats or booleans")
    check_channels(count, settings)
    if samples.dtype == np.bool_:
        samples = samples * np.uint8(255)
    reading = _alpha_reading(raster, samples[..., -1], settings) if raster.has_alpha else None
    alpha = None
    if reading == "opacity":
        samples, alpha = samples[..., :-1], samples[..., -1]
    rgb = raster.starts_with_rgb
    if settings.channels is not None:
        samples = np.moveaxis(np.stack([samples[..., number - 1] for number in settings.channels]), 0, -1)
        rgb = rgb and settings.channels[:3] == (1, 2, 3)
    if samples.dtype == np.uint8:
        pixels, extent = _resized(samples if alpha is None else _bytes_on_white(samples, alpha), size), None
    else:
        pixels, extent = _deep(samples, alpha, raster, size, settings)
    if np.may_share_memory(pixels, raster.samples):  # They may be the caller's array, or a mapped file.
        pixels = pixels.copy()
    if rgb and settings.profiles:
        pixels = in_srgb(pixels, raster.profile)
    notes = (*raster.notes, _NO_OPACITY) if reading == "channel" and settings.alpha is None else raster.notes
    pixels = pixels[..., 0] if pixels.shape[2] == 1 else pixels
    return Picture(pixels, width, height, rgb, extent, " ".join(notes), reading, raster.patient)


def _alpha_reading(raster: Raster, band: np.ndarray, settings: PixelSettings) -> str:
    if settings.channels is not None and raster.samples.shape[2] in settings.channels:
        return "channel"
    if settings.alpha is not None:
        return settings.alpha
    scientific = raster.planar or band.dtype != np.uint8
    if raster.premultiplied or is_opacity(band, _opaque(lines_of(band)[0]), scientific):
        return "opacity"
    return "channel"


def _opaque(alpha: np.ndarray) -> float:
    if alpha.dtype == np.uint8:
        return 255
    return _black_and_white(0, float(np.max(alpha, initial=0, where=np.isfinite(alpha))), alpha)[1]


def _bytes_on_white(samples: np.ndarray, alpha: np.ndarray) -> np.ndarray:
    if samples.shape[2] in (1, 3):
        return np.atleast_3d(np.asarray(on_white(Image.fromarray(np.dstack([samples, alpha])))))
    return np.dstack([_bytes_on_white(plane, alpha) for plane in np.dsplit(samples, samples.shape[2])])


def _deep(
    samples: np.ndarray, alpha: np.ndarray | None, raster: Raster, size: Size, settings: PixelSettings
) -> tuple[np.ndarray, np.ndarray | None]:
    """Return float32 pixels and the extent. NaN is white, and no-data is the nearer end of the range."""
    raw, valid = samples, _valid(samples, raster.no_data)
    if valid is None and alpha is None:
        samples = _quickly_shrunk(samples, size)
    extent = _extent(samples, valid)
    if settings.range is not None:
        bounds = np.reshape(settings.range, (-1, 2))
        if len(bounds) not in (1, samples.shape[2]):
            raise Undecodable(
                f"it has {samples.shape[2]} channels, and the model or the range is for {len(bounds)}"
            )
    elif raster.white is not None or extent is None:
        bounds = np.array([[0, raster.white or 1]])
    else:
        bounds = np.array([_black_and_white(extent.min(), extent.max(), raw)])
    pixels = _scaled(samples, bounds)
    if alpha is not None:
        opacity = np.nan_to_num(_scaled(alpha[..., None], np.array([[0, _opaque(alpha)]])))
        pixels = (pixels if raster.premultiplied else pixels * opacity) + (1 - opacity)
    if valid is not None:
        pixels[~np.isfinite(samples)] = 1
    pixels = _resized(pixels, size)
    return pixels.clip(0, 1, out=pixels), extent


def _valid(samples: np.ndarray, no_data: float | None) -> np.ndarray | None:
    """Return where the samples are measurements, or None if they all are."""
    valid = np.isfinite(samples) if samples.dtype.kind == "f" else None
    if no_data is None and samples.dtype.kind in "if":
        least = float(np.fmin.reduce(samples, axis=None))
        no_data = least if least in _USUAL_NO_DATA or least < _FAR_BELOW else None
    if no_data is not None:
        with np.errstate(over="ignore"):  # The tag may lie outside the samples' type.
            valid = samples != no_data if valid is None else valid & (samples != no_data)
    return None if valid is None or valid.all() else valid


def _extent(samples: np.ndarray, valid: np.ndarray | None) -> np.ndarray | None:
    if valid is None:  # Row by row first, which vectorises whatever the order of the channels.
        return np.stack([samples.min(axis=0).min(axis=0), samples.max(axis=0).max(axis=0)], 1).astype(float)
    if not valid.any():
        return None
    planes = (samples[..., index][valid[..., index]] for index in range(samples.shape[2]))
    extent = np.array([(plane.min(), plane.max()) if plane.size else (np.nan, np.nan) for plane in planes])
    # An empty channel takes a value that widens no range over all channels.
    return np.nan_to_num(extent.astype(float), nan=np.nanmin(extent))


def _scaled(samples: np.ndarray, bounds: np.ndarray) -> np.ndarray:
    exact = np.result_type(samples.dtype, np.float32)
    # Repeated along a row, or NumPy would loop over a few channels at a time.
    black, white = np.ascontiguousarray(np.broadcast_to(bounds, (*samples.shape[1:], 2)).transpose(2, 0, 1))
    with np.errstate(over="ignore"):  # No-data can be the largest float.
        pixels = samples.astype(exact, order="C")
        if black.any():
            pixels -= black.astype(exact)
        pixels /= (white - black).astype(exact)
    return pixels.clip(0, 1, out=pixels).astype(np.float32, copy=False)


def _black_and_white(low: float, high: float, samples: np.ndarray) -> Range:
    """Guess the range of the data, which is often narrower than that of the type that stores it."""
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
    row = samples[len(samples) // 2]
    return any(not (row % step).any() and not (samples % step).any() for step in (257, 256))


def _quickly_shrunk(samples: np.ndarray, size: Size) -> np.ndarray:
    """Shrink a large picture before it is scaled, mostly by averaging blocks. Return others whole."""
    height, width, count = samples.shape
    times = min(width // size[0], height // size[1]).bit_length() - 1
    if times == 0 or width * height < _WORTH_BINNING:
        return samples
    if count > 1 and not samples.flags.c_contiguous:
        return cv2.merge([_quickly_shrunk(plane, size) for plane in np.dsplit(samples, count)])
    from bovw.imaging.reading.binning import binned  # Photographs are read without Numba.

    # Less than a factor of two is left, so interpolation skips no sample.
    return np.atleast_3d(cv2.resize(binned(samples, 2**times), size, interpolation=cv2.INTER_LINEAR))


def _resized(pixels: np.ndarray, size: Size) -> np.ndarray:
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
