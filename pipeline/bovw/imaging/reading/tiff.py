"""TIFF, whose layout tifffile reads: bands, planes, ImageJ and OME stacks, pyramids."""

import ctypes
import io
import logging
import math
import mmap
import struct
from contextlib import suppress
from importlib.util import find_spec
from typing import Any, BinaryIO

import cv2
import numpy as np
import tifffile
from PIL import Image
from PIL.TiffImagePlugin import TiffImageFile
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC, PLANARCONFIG, TIFF

from bovw.imaging.reading.colours import eight_bit
from bovw.imaging.reading.pixels import MAX_CHANNELS, PixelSettings
from bovw.imaging.reading.raster import (
    CUT_SHORT,
    MAX_PAGES,
    Raster,
    Undecodable,
    check_channels,
    check_pages,
    check_size,
    flattened,
    from_extra,
    upright,
)

# Both print what they find odd in a file, and whatever matters is also raised. Pillow has no call for its
# libtiff's handler, and on Windows it does not export that library's names.
logging.getLogger("tifffile").setLevel(logging.CRITICAL)
with suppress(AttributeError):
    ctypes.CDLL(Image.core.__file__).TIFFSetErrorHandler(None)

_Content = bytes | mmap.mmap

_ORIENTATION, _PROFILE, _NO_DATA = 274, 34675, 42113
_METADATA_BYTES = 4096
_PLAIN = (PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.RGB)
_CAMERA_RAW = (PHOTOMETRIC.CFA, PHOTOMETRIC.LINEAR_RAW)
_JPEG = (COMPRESSION.JPEG, COMPRESSION.OJPEG)
_DEFLATE = (COMPRESSION.ADOBE_DEFLATE, COMPRESSION.DEFLATE)
_BUILT_IN = (COMPRESSION.NONE, COMPRESSION.PACKBITS, COMPRESSION.LZMA, *_DEFLATE)
# What the libtiff in Pillow and in OpenCV decodes.
_LIBTIFF = (COMPRESSION.NONE, COMPRESSION.LZW, *_DEFLATE, *_JPEG)
_PAGES_AS_CHANNELS = "The pages of a TIFF are read as channels; dataset.projection reads them as a stack."
_OTHER_IMAGES = "Of several separate images in a TIFF, the first is used."


def read_tiff(file: BinaryIO, settings: PixelSettings) -> Raster:
    content = file.getvalue() if isinstance(file, io.BytesIO) else _mapped(file)
    # An OME file can name other files. Its picture must depend on its own bytes alone.
    with tifffile.TiffFile(file, name="image.tif", _multifile=False) as tiff:
        _check_chain(tiff, content)
        parts, notes = _main_series(tiff)
        page = parts[0].keyframe
        palette = page.photometric == PHOTOMETRIC.PALETTE
        axes, shape = _axes(parts, settings, document=bool(notes) or page.bitspersample == 1 or palette)
        if axes.endswith("CYX") and shape[-3] > 1 and "C" not in parts[0].axes:
            notes.append(_PAGES_AS_CHANNELS)
        _check_header(page, axes, shape, settings)
        if _is_for_pillow(page, axes) or not _has_codecs(page):
            pages = [_by_libtiff(each, file, content, settings) for part in parts for each in part]
            pages = list(np.broadcast_arrays(*pages))  # Of several palettes, some may be grey.
            outer = len(axes) - page.ndim
            samples, axes = np.reshape(pages, shape[:outer] + pages[0].shape), axes[:outer] + "YXS"
            orientation = None  # Both libraries turn the picture themselves.
        else:
            arrays = [_by_tifffile(part, content) for part in parts]
            samples = np.reshape(arrays if len(arrays) > 1 else arrays[0], shape)
            orientation = page.tags.valueof(_ORIENTATION)
        no_data = _no_data(page)
        bands = samples.shape[axes.index("S")] if "S" in axes else 1
        samples, projections = flattened(samples, axes, settings.projection, no_data)
        rgb = bands >= 3 and page.photometric != PHOTOMETRIC.MINISBLACK
        # Some writers leave out the tag for alpha, and some pad RGB with a full fourth band.
        has_alpha = samples.shape[2] == bands == (4 if rgb else 2) and (
            any(page.extrasamples) or (rgb and (not page.extrasamples or samples[..., 3].min() == 255))
        )
        return Raster(
            upright(samples, orientation),
            starts_with_rgb=rgb,
            has_alpha=has_alpha,
            premultiplied=has_alpha and EXTRASAMPLE.ASSOCALPHA in page.extrasamples and samples.itemsize > 1,
            planar=page.planarconfig == PLANARCONFIG.SEPARATE,
            no_data=no_data,
            profile=page.tags.valueof(_PROFILE),
            notes=(*notes, *projections),
        )


def _mapped(file: BinaryIO) -> mmap.mmap:
    return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)


def _check_chain(tiff: Any, content: _Content) -> None:
    """tifffile would read the pages that are left of a cut file as if they were all."""
    with suppress(IndexError):
        tiff.pages[MAX_PAGES]
        check_pages(MAX_PAGES + 1)
    last = tiff.pages.next_page_offset
    if not tiff.pages or last + tiff.tiff.offsetsize > len(content):
        raise Undecodable(CUT_SHORT)
    if struct.unpack_from(tiff.tiff.offsetformat, content, last)[0] >= len(content):
        # A careless writer leaves such a link after a lone page too, but no further data.
        beyond = len(content) - sum(tiff.pages.first.databytecounts)
        if len(tiff.pages) > 1 or beyond > _METADATA_BYTES:
            raise Undecodable(CUT_SHORT)


def _main_series(tiff: Any) -> tuple[list[Any], list[str]]:
    """Return the picture, in parts if it was written a page at a time. Thumbnails and masks do not count."""
    if any(series.keyframe.photometric in _CAMERA_RAW for series in tiff.series):
        raise Undecodable("it is a camera's raw file, a format that is not read; export it as TIFF or JPEG")
    whole = [series for series in tiff.series if not (series.keyframe.is_reduced or series.keyframe.is_mask)]
    first, *others = whole or tiff.series
    parts = [first]
    if first.kind == "shaped":
        parts += [series for series in others if (series.shape, series.dtype) == (first.shape, first.dtype)]
    left = [series for series in others[len(parts) - 1 :] if series.size >= first.size]
    return parts, [_OTHER_IMAGES] if left else []


def _axes(parts: list[Any], settings: PixelSettings, document: bool) -> tuple[str, tuple[int, ...]]:
    """Say what the axes are that the file leaves unnamed, which tifffile calls I or Q."""
    axes, shape = parts[0].axes, parts[0].shape
    if len(parts) > 1:
        axes, shape = "I" + axes, (len(parts), *shape)
    if document:  # Scans, drawings and pages of several sizes are not planes of one scene.
        return axes, shape
    if axes == "QYX" and shape[2] <= MAX_CHANNELS < min(shape[:2]):
        return "YXC", shape  # An (h, w, c) array that was saved without a word on its layout.
    if axes in ("IYX", "QYX") and settings.projection is None:
        few = shape[0] <= MAX_CHANNELS or settings.channels is not None
        return ("CYX" if few else "ZYX"), shape
    if axes in ("QQYX", "IQYX") and shape[1] <= MAX_CHANNELS:
        return "ZCYX", shape
    return axes, shape


def _check_header(page: Any, axes: str, shape: tuple[int, ...], settings: PixelSettings) -> None:
    sizes = dict(zip(axes, shape, strict=True))
    channels = sizes.get("C", 1) * sizes.get("S", 1)
    pages = math.prod(size for axis, size in zip(axes, shape, strict=True) if axis not in "YXCS")
    check_size(sizes["X"], sizes["Y"], channels, pages)
    if page.photometric in _PLAIN:
        check_channels(channels, settings)


def _is_for_pillow(page: Any, axes: str) -> bool:
    """tifffile gives samples as they are stored. Pillow turns ink, palettes and the like into colours."""
    if page.photometric == PHOTOMETRIC.PALETTE:  # In a stack, it is only the colour that a stain is shown in.
        return axes in ("YX", "IYX") and page.bitspersample <= 8
    if page.bitspersample > 8:
        return page.photometric not in (*_PLAIN, PHOTOMETRIC.MINISWHITE)
    if page.photometric in _PLAIN and page.bitspersample == 8:
        jpeg = page.compression in _JPEG and page.samplesperpixel in (1, 3)
        return jpeg or (EXTRASAMPLE.ASSOCALPHA in page.extrasamples and page.samplesperpixel == 4)
    return page.photometric != PHOTOMETRIC.YCBCR or page.compression in _LIBTIFF


def _has_codecs(page: Any) -> bool:
    """Without imagecodecs, tifffile lacks most compressions, the float predictor and packed bits."""
    if page.compression not in TIFF.DECOMPRESSORS:
        return False
    plain = page.predictor in (1, 2) and page.bitspersample in (8, 16, 32, 64)
    return (plain and page.compression in _BUILT_IN) or find_spec("imagecodecs") is not None


def _by_tifffile(series: Any, content: _Content) -> np.ndarray:
    if series.dataoffset is not None:
        if series.dataoffset + series.nbytes > len(content):
            raise Undecodable(CUT_SHORT)
        stored = series.dtype.newbyteorder(series.parent.byteorder)
        samples = np.frombuffer(content, stored, series.size, series.dataoffset)
    else:
        for page in series:
            _check_whole(page, content)
        samples = series.asarray(maxworkers=1)
    if series.keyframe.photometric == PHOTOMETRIC.MINISWHITE and samples.dtype.kind == "u":
        return 2**series.keyframe.bitspersample - 1 - samples
    return samples


def _check_whole(page: Any, content: _Content) -> None:
    if page is None:
        raise Undecodable("planes that its OME description lists are missing; export it as one file")
    if max(map(sum, zip(page.dataoffsets, page.databytecounts, strict=False))) > len(content):
        raise Undecodable(CUT_SHORT)


def _by_libtiff(frame: Any, file: BinaryIO, content: _Content, settings: PixelSettings) -> np.ndarray:
    """Decode one page to upright (h, w, c) through Pillow or OpenCV, where either is known to be right."""
    _check_whole(frame, content)
    page = frame.keyframe
    bands, plain = page.samplesperpixel, page.photometric in _PLAIN
    # Pillow drops unnamed bands, keeps 8 bits of colour, and swaps the bytes of big-endian signed data.
    swapped = page.dtype.kind != "u" and page.parent.byteorder == ">"
    whole = page.bitspersample <= 8 and all(page.extrasamples)
    if not plain or (not swapped and (bands == 1 or whole)):
        with suppress(SyntaxError, KeyError):  # It has no mode for these samples, or no such compression.
            return _by_pillow(file, frame.index, page, settings)
    interleaved = bands == 1 or (
        page.photometric == PHOTOMETRIC.RGB and page.planarconfig == PLANARCONFIG.CONTIG
    )
    if plain and page.compression in _LIBTIFF and interleaved and bands <= 4 and frame.index == 0:
        # OpenCV warns of every GeoTIFF tag. Releases of version 4 have the call in either place.
        getattr(cv2.utils, "logging", cv2).setLogLevel(0)
        samples = cv2.imdecode(np.frombuffer(content, np.uint8), cv2.IMREAD_UNCHANGED)
        if samples is not None and (samples.dtype, samples.size) == (page.dtype, page.size):
            return samples[..., None] if bands == 1 else samples[..., [2, 1, 0, 3][:bands]]
    compression, colours = (getattr(value, "name", value) for value in (page.compression, page.photometric))
    kind = f"a TIFF of {bands} × {page.bitspersample}-bit {colours} samples with compression {compression}"
    from_extra("imagecodecs", "science", kind)
    raise Undecodable(f"{kind} is not read; export it as plain TIFF or PNG")


def _by_pillow(file: BinaryIO, index: int, page: Any, settings: PixelSettings) -> np.ndarray:
    file.seek(0)
    image: Any = TiffImageFile(file)
    image.seek(index)
    if image.mode.startswith(("I", "F")):
        return np.asarray(image).astype(page.dtype)[..., None]
    profile = page.tags.valueof(_PROFILE) if settings.profiles else None
    return np.atleast_3d(np.asarray(eight_bit(image, profile)))


def _no_data(page: Any) -> float | None:
    """tifffile's own `nodata` is 0 where there is no tag, and where it does not fit the type."""
    try:
        return float(page.tags.valueof(_NO_DATA).replace(",", "."))
    except (AttributeError, ValueError):
        return None
