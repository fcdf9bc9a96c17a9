"""Which decoder a file needs, told from its first bytes and never from its name."""

import re
import struct
import warnings
from functools import cache
from importlib import import_module
from typing import Any, BinaryIO

import numpy as np
import simplejpeg
from PIL import ImageFile

from bovw.imaging.reading.raster import Undecodable, check_size, from_extra

# Decoders warn of odd metadata. Catching that for each file would not be safe from many threads.
warnings.filterwarnings("ignore", category=UserWarning, module=r"PIL\.\w+ImagePlugin|pydicom\.")

_SIGNATURES = {
    "DICOM": rb".{128}DICM|\x08\0[\0\x05\x08\x16]\0(UL|CS|UI|.\0\0\0)",
    "JPEG": rb"\xff\xd8\xff(?!\xf7|\xe8..SPIFF.*\xff\xf7)",
    "PNG": rb"\x89PNG",
    "Canon raw": rb"II\*\0....CR|....ftypcrx",
    "TIFF": rb"II[*+]\0|MM\0[*+]",
    "BMP": rb"BM",
    "PPM": rb"P[1-6fF]\s",
    "GIF": rb"GIF8",
    "WebP": rb"RIFF....WEBP",
    "AVIF": rb"....ftyp(....){0,7}avi[fs]",
    "HEIC": rb"....ftyp(hei.|hev.|mif1|msf1)",
    "JPEG 2000": rb"\0\0\0\x0cjP  |\xff\x4f\xff\x51",
    "JPEG-LS": rb"\xff\xd8\xff",
    "JPEG XL": rb"\xff\x0a|\0\0\0\x0cJXL ",
    "JPEG XR": rb"II\xbc",
    "camera raw": rb"IIU\0|IIR[OS]|FUJIFILMCCD",
    "Photoshop": rb"8BPS",
    "PDF": rb"%PDF",
    "PostScript": rb"%!PS",
    "SVG": rb"(<\?xml[^>]*>\s*)?<(svg|!DOCTYPE svg)",
    "OpenEXR": rb"v/1\x01",
    "Radiance HDR": rb"#\?(RADIANCE|RGBE)",
    "FITS": rb"SIMPLE  =",
    "NIfTI": rb"\x5c\x01\0\0|\0\0\x01\x5c",
    "NRRD": rb"NRRD",
    "HDF5": rb"\x89HDF",
    "Zeiss CZI": rb"ZISRAW",
    "Nikon ND2": rb"\xda\xce\xbe\x0a",
    "NumPy": rb"\x93NUMPY",
    "PAM": rb"P7\s",
    "QOI": rb"qoif",
    "DDS": rb"DDS ",
    "Windows icon": rb"\0\0\x01\0[^\0]\0",
    "video": rb"....ftyp|RIFF....AVI |\x1a\x45\xdf\xa3",
    "compressed archive": rb"PK\x03\x04|\x1f\x8b",
}
_SIGNATURE_BYTES = 132
# Only these of Pillow's decoders ever see a file, and each is imported when its first file arrives.
_PLUGINS = {
    "JPEG": "Jpeg",
    "PNG": "Png",
    "BMP": "Bmp",
    "PPM": "Ppm",
    "GIF": "Gif",
    "WebP": "WebP",
    "AVIF": "Avif",
    "JPEG 2000": "Jpeg2K",
}
_READ = ("TIFF", "DICOM", "HEIC", *_PLUGINS)
_PNG_TEXT_BYTES = 2**26

_PLAIN_JPEG_BYTES = 2**17
_PLAIN_JPEG_SIDE = 2048
# A JPEG segment's marker and length, then what a frame header holds.
_SEGMENT = struct.Struct(">HHBHHB")
_FRAME_MARKERS = (0xFFC0, 0xFFC2)
_SCAN_MARKER = 0xFFDA
# Tables, restart intervals, comments and all metadata but 0xFFE1, whose EXIF or XMP can turn the picture.
_HARMLESS_MARKERS = {0xFFC4, 0xFFDB, 0xFFDD, 0xFFFE, 0xFFE0, *range(0xFFE2, 0xFFF0)}
_PROFILE_MARKER, _PROFILE_NAME = 0xFFE2, b"ICC_PROFILE\0"


def plain_jpeg(file: BinaryIO, max_size: int | None) -> tuple[np.ndarray, bytes] | None:
    """Return the pixels and profile of a small, whole JPEG that needs no turning or shrinking, or None.

    Most benchmark images are such files. simplejpeg decodes them to the same pixels as Pillow, whose Python
    code would hold the GIL for a third of the time. It refuses a flawed file, which Pillow then judges.
    """
    content = file.read(_PLAIN_JPEG_BYTES)
    if len(content) == _PLAIN_JPEG_BYTES or content[:2] + content[-2:] != b"\xff\xd8\xff\xd9":
        return None
    position, fits, grey, profile = 2, False, False, b""
    while position + _SEGMENT.size <= len(content):
        marker, length, bits, height, width, channels = _SEGMENT.unpack_from(content, position)
        if marker in _FRAME_MARKERS:
            small = max(width, height) <= min(max_size or _PLAIN_JPEG_SIDE, _PLAIN_JPEG_SIDE)
            fits, grey = small and bits == 8 and channels in (1, 3), channels == 1
        elif marker == _SCAN_MARKER and fits:
            try:
                pixels = simplejpeg.decode_jpeg(content, "GRAY" if grey else "RGB", strict=True)
            except ValueError:
                break
            return pixels[..., 0] if grey else pixels, profile
        elif marker == _PROFILE_MARKER and content.startswith(_PROFILE_NAME, position + 4):
            profile += content[position + 18 : position + 2 + length]
        elif marker not in _HARMLESS_MARKERS:
            break
        position += 2 + length
    return None


def format_of(file: BinaryIO) -> str:
    """Name the format if it is one that is read, and leave the file at its start."""
    file.seek(0)
    start = file.read(_SIGNATURE_BYTES)
    file.seek(0)
    name = next(
        (name for name, signature in _SIGNATURES.items() if re.match(signature, start, re.DOTALL)), None
    )
    if name in _READ:
        return name
    if name is not None:
        raise Undecodable(f"its format, {name}, is not read; convert it to TIFF or PNG")
    if not start:
        raise Undecodable("the file is empty")
    if start.lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"<"):
        raise Undecodable("it is a web page or other markup, not an image; download it again")
    raise Undecodable("it is not a JPEG, PNG, TIFF, BMP, PPM, GIF, WebP, AVIF, HEIC or DICOM image")


def open_header(file: BinaryIO, name: str) -> ImageFile.ImageFile:
    """Have Pillow read the header of a file in the format `name`, and check the size."""
    length = file.seek(0, 2)
    file.seek(0)
    try:
        image = _decoder(name)(file)
    except SyntaxError as error:
        if "cannot handle" not in str(error):
            raise
        raise Undecodable(f"this kind of {name} is not read ({error}); convert it to TIFF or PNG") from error
    check_size(*image.size)
    if name == "JPEG":  # The arithmetic decoder cannot wait for a next block.
        image.decodermaxblock = length
    return image


@cache
def _decoder(name: str) -> type[ImageFile.ImageFile]:
    if name == "HEIC":
        return from_extra("pillow_heif.as_plugin", "heic", name).HeifImageFile
    plugin: Any = import_module(f"PIL.{_PLUGINS[name]}ImagePlugin")
    if name == "PNG":  # Editors leave megabytes of history in XMP, and Pillow stops at one.
        plugin.MAX_TEXT_CHUNK = max(plugin.MAX_TEXT_CHUNK, _PNG_TEXT_BYTES)
    return getattr(plugin, f"{_PLUGINS[name]}ImageFile")
