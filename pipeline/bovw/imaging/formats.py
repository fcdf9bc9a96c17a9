"""Which decoder a file needs, told from its first bytes and never from its name."""

import re
import struct
from functools import cache
from importlib import import_module
from typing import BinaryIO

import cv2
import numpy as np
from PIL import ExifTags, Image, ImageFile

MAX_PIXELS = 250_000_000

# Only these decoders ever see a file, and each is imported when its first file arrives.
_DECODERS = {
    re.compile(signature, re.DOTALL): decoder
    for signature, decoder in {
        rb"\xff\xd8\xff": "PIL.JpegImagePlugin.JpegImageFile",
        rb"\x89PNG": "PIL.PngImagePlugin.PngImageFile",
        rb"II[*+]\0|MM\0[*+]": "PIL.TiffImagePlugin.TiffImageFile",
        rb"BM": "PIL.BmpImagePlugin.BmpImageFile",
        rb"P[1-6f]\s": "PIL.PpmImagePlugin.PpmImageFile",
        rb"GIF8": "PIL.GifImagePlugin.GifImageFile",
        rb"RIFF....WEBP": "PIL.WebPImagePlugin.WebPImageFile",
        rb"....ftyp(....)*avi[fs]": "PIL.AvifImagePlugin.AvifImageFile",
        rb"....ftyp(hei.|hev.|mif1|msf1)": "pillow_heif.as_plugin.HeifImageFile",
    }.items()
}
_SIGNATURE_BYTES = 40

_PLAIN_JPEG_BYTES = 2**17
_PLAIN_JPEG_SIDE = 2048
# A JPEG segment's marker and length, then what a frame header holds.
_SEGMENT = struct.Struct(">HHBHHB")
_FRAME_MARKERS = (0xFFC0, 0xFFC2)
_SCAN_MARKER = 0xFFDA
# Tables, restart intervals, comments and all metadata but 0xFFE1, whose EXIF or XMP can turn the picture.
_HARMLESS_MARKERS = {0xFFC4, 0xFFDB, 0xFFDD, 0xFFFE, 0xFFE0, *range(0xFFE2, 0xFFF0)}


class Undecodable(Exception):
    """The message is the reason, in a user's words."""


def plain_jpeg(file: BinaryIO, max_size: int | None) -> np.ndarray | None:
    """Decode a small, whole JPEG that needs no turning or shrinking, or return None.

    Most benchmark images are such files. OpenCV decodes them to the same pixels as Pillow, whose Python code
    would hold the GIL for a third of the time. It is trusted with no others: it pads a cut file in silence.
    """
    content = file.read(_PLAIN_JPEG_BYTES)
    if len(content) == _PLAIN_JPEG_BYTES or content[:2] + content[-2:] != b"\xff\xd8\xff\xd9":
        return None
    position, fits = 2, False
    while position + _SEGMENT.size <= len(content):
        marker, length, bits, height, width, channels = _SEGMENT.unpack_from(content, position)
        if marker in _FRAME_MARKERS:
            small = max(width, height) <= min(max_size or _PLAIN_JPEG_SIDE, _PLAIN_JPEG_SIDE)
            fits = small and bits == 8 and channels in (1, 3)
        elif marker == _SCAN_MARKER and fits:
            pixels = cv2.imdecode(np.frombuffer(content, np.uint8), cv2.IMREAD_UNCHANGED)
            return pixels if pixels is None or pixels.ndim == 2 else cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB)
        elif marker not in _HARMLESS_MARKERS:
            break
        position += 2 + length
    return None


def open_header(file: BinaryIO) -> ImageFile.ImageFile | None:
    """Read the header and check the size. None stands for a TIFF that only `deep_samples` can decode."""
    file.seek(0)
    start = file.read(_SIGNATURE_BYTES)
    file.seek(0)
    decoder = _decoder_for(start)
    try:
        image = decoder(file)
    except SyntaxError:
        if decoder.format != "TIFF":
            raise
        _check_size(*_tiff_size(file))
        return None
    _check_size(*image.size)
    return image


def deep_samples(file: BinaryIO) -> np.ndarray:
    """Decode through OpenCV the 16-bit and float colour that Pillow cannot hold."""
    file.seek(0)
    samples = cv2.imdecode(np.frombuffer(file.read(), np.uint8), cv2.IMREAD_UNCHANGED)
    if samples is None:
        raise Undecodable("it is damaged, or its channels are not grey, RGB or CMYK; export it as PNG")
    if samples.ndim == 3 and samples.shape[2] >= 3:
        samples[..., :3] = samples[..., 2::-1]
    return samples


def _decoder_for(start: bytes) -> type[ImageFile.ImageFile]:
    for signature, name in _DECODERS.items():
        if signature.match(start):
            return _imported(name)
    if not start:
        raise Undecodable("the file is empty")
    if start.lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"<"):
        raise Undecodable("it is a web page or other markup, not an image; download it again")
    raise Undecodable("it is not a JPEG, PNG, TIFF, BMP, PPM, GIF, WebP, AVIF or HEIC image")


@cache
def _imported(name: str) -> type[ImageFile.ImageFile]:
    module, _, attribute = name.rpartition(".")
    try:
        return getattr(import_module(module), attribute)
    except ModuleNotFoundError as error:
        if not module.startswith("pillow_heif"):
            raise
        raise Undecodable(
            'HEIC needs the extra "heic". In bovw\'s folder, run: pip install ".[heic]"'
        ) from error


def _tiff_size(file: BinaryIO) -> tuple[int, int]:
    file.seek(0)
    tags = Image.Exif()
    tags.load_from_fp(file)
    if ExifTags.Base.ImageWidth not in tags or ExifTags.Base.ImageLength not in tags:
        raise Undecodable("the file is cut short or damaged; copy or download it again")
    return tags[ExifTags.Base.ImageWidth], tags[ExifTags.Base.ImageLength]


def _check_size(width: int, height: int) -> None:
    pixels = width * height
    if pixels > MAX_PIXELS:
        raise Undecodable(
            f"at {width}×{height} it is over the limit of {MAX_PIXELS // 10**6} megapixels; shrink or tile it"
        )
    # Pillow's own, lower limit is shared by the whole process, so it is raised only for a file that needs it.
    if Image.MAX_IMAGE_PIXELS is not None and pixels > Image.MAX_IMAGE_PIXELS:
        Image.MAX_IMAGE_PIXELS = MAX_PIXELS
