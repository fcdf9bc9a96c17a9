"""Samples of more than 8 bits from PNG, Netpbm and JPEG 2000, of whose colour Pillow would keep only 8."""

import re
from typing import Any, BinaryIO

import numpy as np

from bovw.imaging.reading.raster import CUT_SHORT, Raster, Undecodable, check_size, from_extra

_GAP = rb"(?:\s|#[^\r\n]*+)++"
_NETPBM = re.compile(rb"P([2356fF])%b(\d{1,10})%b(\d{1,10})%b([-+.\deE]{1,30})\s" % (_GAP, _GAP, _GAP))
_HEADER_BYTES = 2**16
# By the raw mode in which Pillow unpacks the high bytes of a PNG: the one that unpacks the low bytes.
_LOW_BYTES = {"RGB;16B": "RGB;16L", "RGBA;16B": "RGBA;16L"}


def deep_samples(image: Any, file: BinaryIO | None) -> Raster | None:
    """Return the samples of a Pillow image that was opened from `file`, or None if they have 8 bits."""
    raw_mode = image.tile[0].args if file is not None and image.format == "PNG" and image.tile else None
    if raw_mode in _LOW_BYTES:
        samples = _unpacked(image, file, raw_mode).astype(np.uint16) << 8
        samples |= _unpacked(image, file, _LOW_BYTES[raw_mode])
    elif raw_mode == "LA;16B":
        samples = _unpacked(image, file, "RGBA").view(">u2")
    elif image.mode.startswith(("I", "F")):
        samples = np.asarray(image)[..., None]
    else:
        return None
    if "transparency" in image.info:
        shown = (samples != image.info["transparency"]).any(axis=2)
        samples = np.dstack([samples, shown.astype(samples.dtype)])
    count = samples.shape[2]
    return Raster(samples, count >= 3, has_alpha=count in (2, 4), profile=image.info.get("icc_profile"))


def _unpacked(image: Any, file: Any, raw_mode: str) -> np.ndarray:
    file.seek(0)
    again = type(image)(file)
    again.tile = [tile._replace(args=raw_mode) for tile in again.tile]
    return np.asarray(again)


def deep_netpbm(file: BinaryIO) -> Raster | None:
    """Return the samples of a PFM, or of a PGM or PPM of more than 8 bits, or else None."""
    header = _NETPBM.match(file.read(_HEADER_BYTES))
    if header is None:
        return None
    kind, width, height, top = header[1], int(header[2]), int(header[3]), float(header[4])
    floats = kind in b"fF"
    if not floats and top <= 255:
        return None
    shape = height, width, 3 if kind in b"36F" else 1
    check_size(width, height, shape[2])
    file.seek(header.end())
    count = height * width * shape[2]
    if kind in b"23":
        samples = np.array(re.sub(rb"#[^\r\n]*", b"", file.read()).split()[:count], np.uint16)
    else:  # The sign of a PFM's scale gives its byte order.
        stored = np.dtype(("<f4" if top < 0 else ">f4") if floats else ">u2")
        content = file.read(count * stored.itemsize)
        samples = np.frombuffer(content, stored, len(content) // stored.itemsize)
    if samples.size < count:
        raise Undecodable(CUT_SHORT)
    samples = samples.reshape(shape)
    if floats:
        return Raster(samples[::-1], shape[2] == 3)
    # Writers put 65,535 whatever the camera gave.
    return Raster(samples, shape[2] == 3, white=top if top < 2**16 - 1 else None)


def jpeg_2000(file: BinaryIO) -> Raster:
    codecs = from_extra("imagecodecs", "science", "JPEG 2000")
    file.seek(0)
    samples = np.atleast_3d(codecs.jpeg2k_decode(file.read()))
    count = samples.shape[2]
    return Raster(samples, count >= 3, has_alpha=count in (2, 4))
