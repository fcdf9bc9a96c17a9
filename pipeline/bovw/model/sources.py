"""What a caller gives as images, to a list of them."""

from collections.abc import Iterable
from os import PathLike

import numpy as np

from bovw.errors import InputError
from bovw.imaging.reading.decoding import Source
from bovw.imaging.reading.pixels import MAX_CHANNELS
from bovw.model.bands import Bands

Images = Source | Iterable[Source]


def as_sources(images: Images, bands: Bands) -> list[Source]:
    """A 2-D array is one image. A 3-D one is a stack of grey images, unless its last axis holds channels."""
    if isinstance(images, np.ndarray):
        planes = images.ndim == 3 and (bands.separate or _has_channels_last(*images.shape[1:]))
        one = images.dtype.kind in "buif" and (images.ndim < 3 or planes)
        return [images] if one else list(images)
    if isinstance(images, str | PathLike | bytes | bytearray) or hasattr(images, "getexif"):
        return [images]  # type: ignore[list-item]
    if not isinstance(images, Iterable):
        raise InputError(f"Expected paths, file bytes or arrays, not {type(images).__name__}.")
    return list(images)


def _has_channels_last(width: int, count: int) -> bool:
    return count <= 4 or (count <= MAX_CHANNELS and 4 * count <= width)


def training_sources(images: Images) -> list[Source]:
    if sources := as_sources(images, Bands()):
        return sources
    raise InputError("There are no images. Give a list of paths, file bytes or arrays.")
