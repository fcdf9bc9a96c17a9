"""Small pictures, and the bytes of files that hold them."""

import io
import struct
import zlib

import numpy as np
import tifffile
from PIL import Image

SMOOTH = np.random.default_rng(0).integers(0, 256, (5, 7, 3), np.uint8)
COLOUR = np.asarray(Image.fromarray(SMOOTH).resize((96, 64), Image.Resampling.BICUBIC))
GREY = np.asarray(Image.fromarray(COLOUR).convert("L"))


def encoded(image, kind="PNG", **options):
    buffer = io.BytesIO()
    (Image.fromarray(image) if isinstance(image, np.ndarray) else image).save(buffer, kind, **options)
    return buffer.getvalue()


def tiff(array, **options):
    buffer = io.BytesIO()
    tifffile.imwrite(buffer, array, **options)
    return buffer.getvalue()


def png(width, height, depth, colour_type, rows, *extra):
    header = struct.pack(">IIBBBBB", width, height, depth, colour_type, 0, 0, 0)
    chunks = [b"IHDR" + header, *extra, b"IDAT" + zlib.compress(rows), b"IEND"]
    framed = (struct.pack(">I", len(c) - 4) + c + struct.pack(">I", zlib.crc32(c)) for c in chunks)
    return b"\x89PNG\r\n\x1a\n" + b"".join(framed)


def bands(count, dtype="u2", top=4095):
    """(64, 96, count) textured bands that all differ."""
    coarse = np.random.default_rng(count).integers(0, 256, (count, 16, 24), np.uint8)
    planes = [Image.fromarray(plane).resize((96, 64), Image.Resampling.BICUBIC) for plane in coarse]
    return (np.dstack(planes) / 255 * top).astype(dtype)
