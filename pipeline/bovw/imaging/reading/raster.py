"""What a decoder hands over: samples as they are stored, with what the file says of them."""

import math
from dataclasses import dataclass
from importlib import import_module
from types import ModuleType

import numpy as np
from PIL import Image

from bovw.imaging.reading.pixels import MAX_CHANNELS, PROJECTIONS, PixelSettings

MAX_PIXELS = 250_000_000
MAX_PAGES = 10_000
#: Pixels × channels × pages.
MAX_IMAGE_SAMPLES = 1_000_000_000

CUT_SHORT = "the file is cut short; copy or download it again"

# By tifffile's letter for an axis: what a stack along it is called, and its projection unless one is set.
_STACKS = {"Z": ("a z-stack", "max"), "T": ("a time series", "first")}
_OTHER_STACK = ("a series of pages", "first")
# The steps through the rows and the columns for EXIF orientations 1 to 4, and again for 5 to 8.
_UPRIGHT = ((1, 1), (1, -1), (-1, -1), (-1, 1))


class Undecodable(Exception):
    """The message is the reason, in a user's words."""


@dataclass(frozen=True, eq=False)
class Raster:
    #: (h, w, c), of any number type. It may be a view of the file.
    samples: np.ndarray
    starts_with_rgb: bool = False
    #: Whether the last channel is tagged as alpha, and whether the others are already multiplied by it.
    has_alpha: bool = False
    premultiplied: bool = False
    #: Whether the file holds one channel after the other, as instruments write and paint programs do not.
    planar: bool = False
    no_data: float | None = None
    #: The value of white, where the file states it.
    white: float | None = None
    profile: bytes | None = None
    notes: tuple[str, ...] = ()
    #: The patient, where the file names one.
    patient: str = ""


def check_size(width: int, height: int, channels: int = 1, pages: int = 1) -> None:
    pixels = width * height
    if pixels == 0:
        raise Undecodable("it holds no pixels")
    if pixels > MAX_PIXELS:
        raise Undecodable(
            f"at {width}×{height} it is over the limit of {MAX_PIXELS // 10**6} megapixels; shrink or tile it"
        )
    check_pages(pages)
    if pixels * channels * pages > MAX_IMAGE_SAMPLES:
        raise Undecodable(
            f"with {channels * pages:,} planes of {width}×{height} it is over the limit of "
            f"{MAX_IMAGE_SAMPLES:,} samples; shrink, tile or project it"
        )
    # Pillow's own, lower limit is shared by the whole process, so it is raised only for a file that needs it.
    if Image.MAX_IMAGE_PIXELS is not None and pixels > Image.MAX_IMAGE_PIXELS:
        Image.MAX_IMAGE_PIXELS = MAX_PIXELS


def check_pages(pages: int) -> None:
    if pages > MAX_PAGES:
        raise Undecodable(f"it is over the limit of {MAX_PAGES:,} pages or frames; project or split it")


def check_channels(count: int, settings: PixelSettings) -> None:
    if settings.channels is None and count > MAX_CHANNELS:
        raise Undecodable(
            f"its {count} channels are over the limit of {MAX_CHANNELS}; "
            "pick some, as in dataset.channels=[1,2,3]"
        )
    if settings.channels is not None and max(settings.channels) > count:
        raise Undecodable(
            f"dataset.channels asks for channel {max(settings.channels)}, and it has only {count}, "
            "numbered from 1"
        )


def from_extra(module: str, extra: str, what: str) -> ModuleType:
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        remedy = f'In bovw\'s folder, run: pip install ".[{extra}]"'
        raise Undecodable(f'{what} needs the extra "{extra}". {remedy}') from error


def flattened(
    samples: np.ndarray, axes: str, projection: str | None, no_data: float | None = None
) -> tuple[np.ndarray, tuple[str, ...]]:
    """Return (h, w, c) samples and a note on each projection. The axes C and S hold channels."""
    notes = []
    while stacks := [index for index, axis in enumerate(axes) if axis not in "YXCS"]:
        index = stacks[0]
        name, default = _STACKS.get(axes[index], _OTHER_STACK)
        how = projection or default
        if samples.shape[index] > 1:
            notes.append(f"Of {name}, the {PROJECTIONS[how]} is used; dataset.projection sets another.")
        samples = _projected(np.moveaxis(samples, index, 0), how, no_data)
        axes = axes[:index] + axes[index + 1 :]
    samples = np.moveaxis(samples, (axes.index("Y"), axes.index("X")), (0, 1))
    return samples.reshape(*samples.shape[:2], math.prod(samples.shape[2:])), tuple(notes)


def _projected(stack: np.ndarray, how: str, no_data: float | None) -> np.ndarray:
    places = {"first": 0, "middle": len(stack) // 2, "last": -1}
    if how in places or len(stack) == 1:
        return stack[places.get(how, 0)]
    floats = stack.dtype.kind == "f"
    missing = ~np.isfinite(stack) if floats else np.ma.nomask
    if no_data is not None:
        missing = missing | (stack == no_data)
    plane = getattr(np.ma.array(stack, mask=missing), how)(axis=0)
    if how == "mean" and not floats:
        plane = plane.round()
    plane = plane.astype(stack.dtype)
    return plane.filled(np.nan if floats else no_data) if np.ma.is_masked(plane) else plane.data


def upright(pixels: np.ndarray, orientation: object) -> np.ndarray:
    """Return a view that is turned as an EXIF orientation says."""
    if not isinstance(orientation, int) or not 2 <= orientation <= 8:
        return pixels
    row_step, column_step = _UPRIGHT[(orientation - 1) % 4]
    return (pixels.swapaxes(0, 1) if lies_on_its_side(orientation) else pixels)[::row_step, ::column_step]


def lies_on_its_side(orientation: object) -> bool:
    return isinstance(orientation, int) and 5 <= orientation <= 8
