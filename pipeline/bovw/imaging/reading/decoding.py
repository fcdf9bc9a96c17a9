"""Files, bytes and arrays to the picture that a viewer shows: upright, on white, and no larger than asked.

Pillow decodes photographs, because it reports damage and gives the size before the pixels; tifffile and
pydicom read what instruments write. Safe from many threads.
"""

import io
import os
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, BinaryIO, NamedTuple

import numpy as np
from PIL import ExifTags, Image

from bovw.errors import InputError, check_range
from bovw.imaging.reading.colours import eight_bit, in_srgb
from bovw.imaging.reading.deep import deep_netpbm, deep_samples, jpeg_2000
from bovw.imaging.reading.dicom import read_dicom
from bovw.imaging.reading.formats import format_of, open_header, plain_jpeg
from bovw.imaging.reading.picture import Picture as Picture
from bovw.imaging.reading.pixels import MAX_CHANNELS, PixelSettings
from bovw.imaging.reading.raster import CUT_SHORT, Raster, Undecodable, lies_on_its_side, upright
from bovw.imaging.reading.samples import picture_of, resized_image
from bovw.imaging.reading.sizes import Size, shrunk

DEFAULT_MAX_SIZE = 480

Source = str | os.PathLike | bytes | np.ndarray

_DEFAULTS = PixelSettings()
_METADATA = ("exif", "xmp", "Raw profile type exif")


class UnreadableImage(InputError):
    """`reason` is the cause alone, for lists that name the file themselves."""

    def __init__(self, name: str, reason: str) -> None:
        super().__init__(name, reason)
        self.reason = reason

    def __str__(self) -> str:
        return f"Cannot read {self.args[0]}: {self.reason}."


class _Request(NamedTuple):
    settings: PixelSettings
    max_size: int | None
    spare_strips: bool


def read_image(
    source: Source,
    *,
    colour: bool = False,
    max_size: int | None = None,
    channels: Sequence[int] | None = None,
    projection: str | None = None,
    range: Sequence[float] | Sequence[Sequence[float]] | None = None,
    alpha: str | None = None,
) -> np.ndarray:
    """Read an image as a viewer shows it: upright, in sRGB, and laid on white.

    Parameters
    ----------
    source : str, path, bytes, ndarray or PIL.Image.Image
        A file's path or content, or an array of shape (height, width) or (height, width, channels).
    colour : bool
        Return RGB instead of grey. Of channels that are not RGB, colour is a composite and grey is the mean.
    max_size : int or None
        Shrink the picture until its longest side is at most this many pixels.
    channels : sequence of int or None
        The channels to use, in this order, numbered from 1. None takes all.
    projection : {"max", "mean", "min", "first", "middle", "last"} or None
        How a stack becomes one picture. None takes the maximum over depth, and the first of anything else.
    range : (low, high), a sequence of them, or None
        The raw values of black and white in data deeper than 8 bits: one pair, or one for each channel. None
        infers them from the image.
    alpha : {"opacity", "channel"} or None
        What a band that is tagged as alpha is. None lets the band's content decide.

    Returns
    -------
    ndarray of shape (height, width) or (height, width, 3)
        float32 in [0, 1].

    Raises
    ------
    InputError
        If the file is missing, damaged or of a format that is not read.

    Examples
    --------
    >>> import numpy as np
    >>> from PIL import Image
    >>> import bovw
    >>> Image.new("RGB", (640, 480), "orange").save("orange.png")
    >>> bovw.read_image("orange.png", colour=True, max_size=200).shape
    (150, 200, 3)

    One band of deep data, with its black and white:

    >>> bands = np.array([[[0, 1000, 0, 0, 0], [0, 4000, 0, 0, 0]]], np.uint16)
    >>> bovw.read_image(bands, channels=[2], range=(0, 4000)).tolist()
    [[0.25, 1.0]]
    """
    given: dict[str, Any] = {"channels": channels, "projection": projection, "range": range, "alpha": alpha}
    return decode(source, max_size, pixels=PixelSettings(**given), spare_strips=False).array(colour)


def decode(
    source: Source,
    max_size: int | None = None,
    pixels: PixelSettings = _DEFAULTS,
    *,
    spare_strips: bool = True,
) -> Picture:
    """Decode a picture, shrunk until its longest side is at most `max_size`.

    With `spare_strips`, a long thin picture stays longer than that, so as to keep a usable short side.
    """
    if max_size is not None:
        check_range("max_size", max_size, 1)
    request = _Request(pixels, max_size, spare_strips)
    try:
        if isinstance(source, str | os.PathLike):
            with open(source, "rb") as file:  # noqa: PTH123  Making a Path takes longer than opening it.
                return _decode_file(file, request)
        if isinstance(source, bytes | bytearray | memoryview):
            return _decode_file(io.BytesIO(source), request)
        if isinstance(source, Image.Image):
            return _decode_given_image(source, request)
        return _picture(_raster_of_array(source, pixels), request)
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
        reason = CUT_SHORT
    else:
        reason = f"the file is damaged or of an unsupported kind ({' '.join(str(error).split())})"
    return UnreadableImage(name_of(source), reason)


def name_of(source: Source) -> str:
    return str(source) if isinstance(source, str | os.PathLike) else f"the given {type(source).__name__}"


def _decode_file(file: BinaryIO, request: _Request) -> Picture:
    if (plain := plain_jpeg(file, request.max_size)) is not None:
        pixels, profile = plain
        return _photograph(pixels, pixels.shape[1::-1], profile, request.settings)
    name = format_of(file)
    if name == "TIFF":
        # Importing tifffile takes longer than reading most images.
        from bovw.imaging.reading.tiff import read_tiff

        return _picture(read_tiff(file, request.settings), request)
    if name == "DICOM":
        return _picture(read_dicom(file, request.settings), request)
    if name == "PPM" and (raster := deep_netpbm(file)) is not None:
        return _picture(raster, request)
    image = open_header(file, name)
    if name == "JPEG 2000":
        return _picture(jpeg_2000(file), request)
    picture = _decode_image(image, file, request)
    # Most files have no metadata, and looking costs as much as opening.
    return picture if image.info.keys().isdisjoint(_METADATA) else _upright(picture, image)


def _decode_given_image(image: Any, request: _Request) -> Picture:
    # One that is only opened is read from its file, which may hold more bits or bands than Pillow would keep.
    opened = image.format in ("JPEG", "PNG", "TIFF", "PPM") and getattr(image, "tile", None) and image.fp
    if opened and not image.decoderconfig and not getattr(image, "is_animated", False):
        image.fp.seek(0)
        return _decode_file(io.BytesIO(image.fp.read()), request)
    image.load()  # This turns a TIFF.
    return _upright(_decode_image(image, None, request), image)


def _decode_image(image: Image.Image, file: BinaryIO | None, request: _Request) -> Picture:
    if (raster := deep_samples(image, file)) is not None:
        return _picture(raster, request)
    size, profile = image.size, image.info.get("icc_profile")
    target = shrunk(size, request.max_size, request.spare_strips)
    # The decoder drops high frequencies to halve the size up to three times, and says what area is left.
    drafted = image.draft(None, target) if image.format == "JPEG" and target != size else None
    image = eight_bit(image, profile if request.settings.profiles else None)
    if image.mode in ("LA", "RGBA"):
        raster = Raster(np.asarray(image), image.mode == "RGBA", has_alpha=True, profile=profile)
        return _picture(raster, request)
    area = drafted[1] if drafted else None
    return _photograph(resized_image(image, target, area), size, profile, request.settings)


def _photograph(pixels: np.ndarray, size: Size, profile: bytes | None, settings: PixelSettings) -> Picture:
    """Finish 8-bit grey or RGB that is already shrunk from `size`."""
    if settings.profiles:
        pixels = in_srgb(pixels, profile)
    if settings.channels is None:
        return Picture(pixels, *size)
    picked = picture_of(Raster(np.atleast_3d(pixels), pixels.ndim == 3), pixels.shape[1::-1], settings)
    return replace(picked, width=size[0], height=size[1])


def _raster_of_array(array: np.ndarray, settings: PixelSettings) -> Raster:
    if not isinstance(array, np.ndarray):
        raise Undecodable("an image must be a path, the bytes of a file, a NumPy array or a Pillow image")
    shaped = array.ndim == 2 or (array.ndim == 3 and (array.shape[2] <= MAX_CHANNELS or settings.channels))
    if array.size == 0 or not shaped:
        raise Undecodable(
            f"its shape is {array.shape}; give (h, w), or (h, w, c) with at most {MAX_CHANNELS} channels last"
        )
    if array.dtype.kind == "f" and not np.isfinite(array).all():
        raise Undecodable("it holds NaN or infinity; replace those values first")
    samples = np.atleast_3d(array)
    return Raster(samples, samples.shape[2] in (3, 4), has_alpha=samples.shape[2] == 4)


def _picture(raster: Raster, request: _Request) -> Picture:
    size = shrunk(raster.samples.shape[1::-1], request.max_size, request.spare_strips)
    return picture_of(raster, size, request.settings)


def _upright(picture: Picture, image: Image.Image) -> Picture:
    try:
        orientation = image.getexif().get(ExifTags.Base.Orientation)
    except Exception:  # A viewer shows a picture whose metadata is damaged.
        return picture
    if lies_on_its_side(orientation):
        picture = replace(picture, width=picture.height, height=picture.width)
    return replace(picture, pixels=np.ascontiguousarray(upright(picture.pixels, orientation)))
