"""Files, bytes and arrays to the picture that a viewer shows: upright, on white, and no larger than asked.

Pillow decodes, because it reports damage and gives the size before the pixels. Safe from many threads.
"""

import io
import os
from dataclasses import dataclass
from typing import BinaryIO, NamedTuple

import cv2
import numpy as np
from PIL import ExifTags, Image, ImageFile

from bovw.errors import InputError, check_range
from bovw.imaging.formats import Undecodable, deep_samples, open_header, plain_jpeg
from bovw.imaging.samples import eight_bit_on_white, unit_range_on_white
from bovw.imaging.sizes import enlarged, shrunk

DEFAULT_MAX_SIZE = 480

Source = str | os.PathLike | bytes | np.ndarray

# By EXIF orientation: whether to swap the axes, then the step through the rows and through the columns.
_UPRIGHT = {
    2: (False, 1, -1),
    3: (False, -1, -1),
    4: (False, -1, 1),
    5: (True, 1, 1),
    6: (True, 1, -1),
    7: (True, -1, -1),
    8: (True, -1, 1),
}


class UnreadableImage(InputError):
    """`reason` is the cause alone, for lists that name the file themselves."""

    def __init__(self, name: str, reason: str) -> None:
        super().__init__(name, reason)
        self.reason = reason

    def __str__(self) -> str:
        return f"Cannot read {self.args[0]}: {self.reason}."


class _Limit(NamedTuple):
    max_size: int | None
    spare_strips: bool


@dataclass(frozen=True, eq=False)
class Picture:
    """Pixels as uint8, or float32 in [0, 1] for deep data; (h, w) if grey and (h, w, 3) if RGB.

    `width` and `height` are those of the upright original, before any shrinking.
    """

    pixels: np.ndarray
    width: int
    height: int

    @property
    def size(self) -> tuple[int, int]:
        """The width and height of `pixels`."""
        return self.pixels.shape[1], self.pixels.shape[0]

    def array(self, colour: bool = False, min_size: int | None = None) -> np.ndarray:
        """Return new float32 pixels in [0, 1], grey or RGB, enlarged as `sizes.enlarged` says."""
        pixels = self.pixels
        if pixels.ndim == 3 and not colour:
            pixels = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)
        image = np.divide(pixels, 255 if pixels.dtype == np.uint8 else 1, dtype=np.float32, order="C")
        if (size := enlarged(self.size, min_size)) != self.size:
            image = cv2.resize(image, size, interpolation=cv2.INTER_CUBIC).clip(0, 1)
        elif pixels.dtype != np.uint8:  # The weights of grey can round to a sum above 1.
            image.clip(0, 1, out=image)
        return cv2.cvtColor(image, cv2.COLOR_GRAY2RGB) if colour and image.ndim == 2 else image


def read_image(source: Source, *, colour: bool = False, max_size: int | None = None) -> np.ndarray:
    """Read a path, a file's bytes or an array as float32 in [0, 1]: (h, w) grey, or (h, w, 3) RGB.

    The picture is turned upright, laid on white, and shrunk until its longest side is at most `max_size`.
    """
    return decode(source, max_size, spare_strips=False).array(colour)


def decode(source: Source, max_size: int | None = None, *, spare_strips: bool = True) -> Picture:
    """Decode the first frame, shrunk until its longest side is at most `max_size`.

    With `spare_strips`, a long thin picture stays longer than that, so as to keep a usable short side.
    """
    if max_size is not None:
        check_range("max_size", max_size, 1)
    limit = _Limit(max_size, spare_strips)
    try:
        if isinstance(source, str | os.PathLike):
            with open(source, "rb") as file:  # noqa: PTH123  Making a Path takes longer than opening it.
                return _decode_file(file, limit)
        if isinstance(source, bytes | bytearray | memoryview):
            return _decode_file(io.BytesIO(source), limit)
        return _decode_array(source, limit)
    except MemoryError:
        raise
    except Exception as error:  # A decoder can raise anything on a damaged file.
        raise unreadable(source, error) from error


def unreadable(source: Source, error: Exception) -> UnreadableImage:
    """Put into a user's words why reading `source` failed."""
    if isinstance(error, Undecodable):
        reason = str(error)
    elif isinstance(error, OSError) and error.strerror:
        reason = error.strerror.lower()
    elif "truncated" in str(error).lower():
        reason = "the file is cut short; copy or download it again"
    else:
        reason = f"the file is damaged or of an unsupported kind ({' '.join(str(error).split())})"
    return UnreadableImage(name_of(source), reason)


def name_of(source: Source) -> str:
    return str(source) if isinstance(source, str | os.PathLike) else f"the given {type(source).__name__}"


def _decode_file(file: BinaryIO, limit: _Limit) -> Picture:
    if (pixels := plain_jpeg(file, limit.max_size)) is not None:
        return Picture(pixels, pixels.shape[1], pixels.shape[0])
    image = open_header(file)
    if image is None:
        return _shrink_deep(unit_range_on_white(deep_samples(file)), limit)
    if image.format == "JPEG":
        size = image.size
        target = shrunk(size, *limit)
        # The decoder drops high frequencies to halve the size up to three times, and says what area is left.
        drafted = image.draft(None, target) if target != size else None
        pixels = _resized(eight_bit_on_white(image), target, drafted[1] if drafted else None)
        picture = Picture(pixels, *size)
    elif image.mode.startswith(("I", "F")):
        samples = np.asarray(image)
        hidden = samples == image.info["transparency"] if "transparency" in image.info else None
        picture = _shrink_deep(unit_range_on_white(samples, hidden), limit)
    elif _lost_in_eight_bits(image):
        picture = _shrink_deep(unit_range_on_white(deep_samples(file)), limit)
    else:
        picture = _shrink(eight_bit_on_white(image), limit)
    return _upright(picture, _orientation(image))


def _lost_in_eight_bits(image: ImageFile.ImageFile) -> bool:
    """Pillow keeps the high byte of 16-bit colour, which holds little of what a 12-bit camera wrote."""
    if "transparency" in image.info or not any("RGB;16" in str(tile.args) for tile in image.tile):
        return False
    return bool(np.max(image.getextrema()) < 64)


def _decode_array(array: np.ndarray, limit: _Limit) -> Picture:
    if isinstance(array, Image.Image):
        return _shrink(eight_bit_on_white(array), limit)
    if not isinstance(array, np.ndarray):
        raise Undecodable("an image must be a path, the bytes of a file or a NumPy array")
    if array.ndim == 3 and array.shape[2] == 1:
        array = array[..., 0]
    if array.size == 0 or not (array.ndim == 2 or (array.ndim == 3 and array.shape[2] <= 4)):
        raise Undecodable(f"its shape is {array.shape}; give (h, w), (h, w, 3) or (h, w, 4) with h, w ≥ 1")
    if array.dtype.kind not in "buif":
        raise Undecodable(f"it holds {array.dtype}; give integers, floats or booleans")
    if array.dtype == np.bool_:  # Pillow takes booleans only as grey.
        array = array * np.uint8(255)
    if array.dtype == np.uint8:
        return _shrink(eight_bit_on_white(Image.fromarray(array)), limit)
    if not np.isfinite(array).all():
        raise Undecodable("it holds NaN or infinity; replace those values first")
    return _shrink_deep(unit_range_on_white(array), limit)


def _shrink(image: Image.Image, limit: _Limit) -> Picture:
    return Picture(_resized(image, shrunk(image.size, *limit)), *image.size)


def _shrink_deep(pixels: np.ndarray, limit: _Limit) -> Picture:
    size = pixels.shape[1], pixels.shape[0]
    target = shrunk(size, *limit)
    if target != size:
        planes = [_resized(Image.fromarray(plane), target) for plane in cv2.split(pixels)]
        pixels = cv2.merge(planes).clip(0, 1)
    return Picture(pixels, *size)


def _resized(
    image: Image.Image, size: tuple[int, int], area: tuple[float, float, float, float] | None = None
) -> np.ndarray:
    if size != image.size:
        image = image.resize(size, Image.Resampling.BICUBIC, area, reducing_gap=3)
    return np.asarray(image)


def _orientation(image: Image.Image) -> object:
    # Pillow turns a TIFF as it loads it. Most files have no metadata, and looking costs as much as opening.
    if image.format == "TIFF" or image.info.keys().isdisjoint(("exif", "xmp", "Raw profile type exif")):
        return None
    try:
        return image.getexif().get(ExifTags.Base.Orientation)
    except Exception:  # A viewer shows a picture whose metadata is damaged.
        return None


def _upright(picture: Picture, orientation: object) -> Picture:
    if not isinstance(orientation, int) or orientation not in _UPRIGHT:
        return picture
    swap, row_step, column_step = _UPRIGHT[orientation]
    if swap:
        picture = Picture(picture.pixels.swapaxes(0, 1), picture.height, picture.width)
    pixels = np.ascontiguousarray(picture.pixels[::row_step, ::column_step])
    return Picture(pixels, picture.width, picture.height)
