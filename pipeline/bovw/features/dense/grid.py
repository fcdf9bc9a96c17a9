"""Descriptors of 4×4 cells on a regular grid, over several views of an image.

The geometry is VLFeat's. A patch's cells are centred `bin_size` pixels apart, patches start every `step`
pixels from the top left pixel, and all sixteen centres lie inside the image. A pixel counts towards the
cells around it with triangular weights; beyond the border, the edge pixels repeat.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Annotated, Any, ClassVar, NamedTuple

import cv2
import numpy as np

from bovw.constraints import OneOf, Within
from bovw.errors import InputError, check_range
from bovw.features.extractor import Extractor, Features, Footprint
from bovw.imaging.reading.sizes import scaled

CELLS = 4
MAX_SCALE = 8
_MOST_KEPT_PATCHES = 8192
# The view before it, and the view itself: turned, mirrored, made contiguous, and blurred or in other colours.
_COPIES_PER_VIEW = 5
# A cell's weight for one pixel, and the indices from which it is made.
_BYTES_PER_TAP = 20
_QUARTER_TURNS = cv2.ROTATE_90_COUNTERCLOCKWISE, cv2.ROTATE_180, cv2.ROTATE_90_CLOCKWISE


class Axis(NamedTuple):
    """Along one side of an image: the cells that patches need, and how pixels add up to them."""

    #: (patches, 4): each patch's cells, as indices into `starts`.
    cells: np.ndarray
    #: Cell c is Σ weights[c, t] · pixel[starts[c] + t].
    starts: np.ndarray
    weights: np.ndarray


@lru_cache(maxsize=2048)
def axis(length: int, step: int, bin_size: int, count: int = CELLS) -> Axis:
    """For patches of `count` cells a side."""
    firsts = np.arange(0, length - (count - 1) * bin_size, step)
    centres, cells = np.unique(firsts[:, None] + bin_size * np.arange(count), return_inverse=True)
    offsets = np.arange(1 - bin_size, bin_size)
    starts = np.clip(centres + offsets[0], 0, max(length - len(offsets), 0))
    taps = np.clip(centres[:, None] + offsets, 0, length - 1) - starts[:, None]
    weights = np.zeros((len(centres), len(offsets)), np.float32)
    np.add.at(weights, (np.arange(len(centres))[:, None], taps), (bin_size - np.abs(offsets)) / bin_size**2)
    return Axis(cells.reshape(-1, count).astype(np.intp), starts.astype(np.intp), weights)


class _View(NamedTuple):
    """How one view's pixels relate to the image's."""

    scale: float
    mirrored: bool
    turn: float


@dataclass(frozen=True)
class GridExtractor(Extractor):
    #: The number of values in a descriptor.
    length: ClassVar[int]
    #: What `fill` holds for each cell of a view.
    cell_bytes: ClassVar[int] = 32

    #: Pixels between patches, in each resized view.
    step: Annotated[int, Within(1, 4096)] = 8
    #: Pixels between a patch's cells.
    bin_size: Annotated[int, Within(1, 4096)] = 4
    #: The factors by which the image is resized.
    scales: Annotated[tuple[float, ...], Within(1e-3, MAX_SCALE)] = (1.0, 0.707, 0.5, 0.354, 0.25)
    #: Also describe the mirror image, on a grid shifted by half a step.
    mirror: bool = False
    #: Describe the image turned by each multiple of 360° / rotations.
    rotations: Annotated[int, Within(1, 72)] = 1
    #: `colour` or `grey`: for other training images this kind is left out, if any other remains.
    only: Annotated[str | None, OneOf(("colour", "grey"))] = None

    def __post_init__(self) -> None:
        super().__post_init__()
        check_range("The number of scales", len(self.scales), 1, 64)

    @property
    def cells(self) -> int:
        """The cells along a patch's side."""
        return CELLS

    def fill(self, image: np.ndarray, down: Axis, across: Axis, descriptors: np.ndarray) -> None:
        """Write the descriptor of each patch of one view, row by row."""
        raise NotImplementedError

    def __call__(self, image: np.ndarray) -> Features:
        if image.ndim != (3 if self.colour else 2):
            expected = "an RGB" if self.colour else "a grey"
            raise InputError(f"Expected {expected} image, not shape {image.shape}.")
        size = image.shape[0], image.shape[1]
        # The geometry is remembered for the next image of this size, unless it is too large to keep.
        small = self.footprint(*size).rows <= _MOST_KEPT_PATCHES * len(self._views)
        frames_of, axis_of = (_frames, axis) if small else (_frames.__wrapped__, axis.__wrapped__)
        geometry = self.step, self.bin_size, self.cells
        views = [frames_of(size, view, *geometry) for view in self._views]
        # The corners of a turned view lie outside the image.
        inside: list[Any] = [
            slice(None) if _is_upright(view.turn) else _inside(own, size)
            for view, own in zip(self._views, views, strict=True)
        ]
        kept = [own[rows] for own, rows in zip(views, inside, strict=True)]
        frames = np.concatenate(kept)
        descriptors, start = np.empty((len(frames), self.length), np.float32), 0
        for pixels, own, rows, wanted in zip(self._pixels(image), views, inside, kept, strict=True):
            if len(wanted) == 0:
                continue
            out = descriptors[start : start + len(wanted)]
            start += len(wanted)
            down, across = (axis_of(side, *geometry) for side in pixels.shape[:2])
            whole = out if len(out) == len(own) else np.empty((len(own), self.length), np.float32)
            self.fill(np.ascontiguousarray(pixels), down, across, whole)
            if whole is not out:
                whole.take(rows, axis=0, out=out, mode="clip")
        return Features(descriptors, frames[:, :2], frames[:, 2], frames[:, 3])

    def footprint(self, height: int, width: int) -> Footprint:
        return _footprint(self, (height, width))

    @cached_property
    def _views(self) -> list[_View]:
        return [
            _View(scale, mirrored, 2 * math.pi * index / self.rotations)
            for scale in self.scales
            for index in range(self.rotations)
            for mirrored in ((False, True) if self.mirror else (False,))
        ]

    def _pixels(self, image: np.ndarray) -> Iterator[np.ndarray]:
        """Yield each view's pixels. A mirrored view follows the one that it mirrors."""
        levels, turned = {1.0: image}, image
        for view in self._views:
            if view.mirrored:
                yield cv2.flip(turned, 1)[self.step // 2 :, self.step // 2 :]
                continue
            turned = _resized(levels, view.scale)
            if view.turn and _is_upright(view.turn):
                turned = cv2.rotate(turned, _QUARTER_TURNS[round(view.turn / (math.pi / 2)) - 1])
            elif view.turn:
                to_level, (height, width) = _turning(turned.shape[:2], view.turn)
                flags, border = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP, cv2.BORDER_REFLECT
                turned = cv2.warpAffine(turned, to_level, (width, height), flags=flags, borderMode=border)
            yield turned


@lru_cache(maxsize=1024)
def _footprint(grid: GridExtractor, size: tuple[int, int]) -> Footprint:
    """All the levels, frames and descriptors are held at once, but only one view with its cells."""
    pixel = 12 if grid.colour else 4
    # Neighbouring patches share cells only where their centres fall on the same pixels.
    cells_per_patch = min(CELLS, grid.step // math.gcd(grid.step, grid.bin_size)) ** 2

    def patches(shape: tuple[int, int]) -> int:
        return -(-shape[0] // grid.step) * -(-shape[1] // grid.step)

    rows = frames = largest_view = 0
    for view in grid._views:
        level = scaled(size, view.scale)
        shape = _turned(level, view.turn)
        rows, frames = rows + patches(level), frames + patches(shape)
        per_patch = cells_per_patch * grid.cell_bytes + (4 * grid.length if view.turn else 0)
        copies = _COPIES_PER_VIEW * pixel * math.prod(shape)
        weights = _BYTES_PER_TAP * 2 * grid.bin_size * CELLS * sum(shape) // max(grid.step, CELLS)
        largest_view = max(largest_view, copies + weights + patches(shape) * per_patch)
    levels = pixel * sum(math.prod(scaled(size, scale)) for scale in grid.scales)
    return Footprint(rows, levels + largest_view + 16 * frames + rows * (4 * grid.length + 40))


def _is_upright(turn: float) -> bool:
    return abs(math.sin(2 * turn)) < 1e-9


def _inside(frames: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    x, y = frames[:, 0], frames[:, 1]
    return np.flatnonzero((x >= 0) & (y >= 0) & (x <= size[1] - 1) & (y <= size[0] - 1))


def _resized(levels: dict[float, np.ndarray], scale: float) -> np.ndarray:
    """Bilinear resizing skips pixels below half size, so such levels come from larger ones."""
    if scale not in levels:
        source = levels[1.0] if scale >= 0.5 else _resized(levels, 2 * scale)
        height, width = scaled(levels[1.0].shape, scale)
        levels[scale] = cv2.resize(source, (width, height), interpolation=cv2.INTER_LINEAR)
    return levels[scale]


def _turned(size: tuple[int, ...], turn: float) -> tuple[int, int]:
    cos, sin = abs(math.cos(turn)), abs(math.sin(turn))
    return round(cos * size[0] + sin * size[1]), round(cos * size[1] + sin * size[0])


def _turning(size: tuple[int, ...], turn: float) -> tuple[np.ndarray, tuple[int, int]]:
    """Return the map from a turned view's (x, y) to the level's, and the least size that holds the view."""
    cos, sin = math.cos(turn), math.sin(turn)
    height, width = size
    turned = _turned(size, turn)
    rotation = np.array([[cos, -sin], [sin, cos]])
    shift = (np.array([width, height]) - 1) / 2 - rotation @ (np.array(turned[::-1]) - 1) / 2
    return np.column_stack([rotation, shift]), turned


@lru_cache(maxsize=2048)
def _frames(size: tuple[int, int], view: _View, step: int, bin_size: int, cells: int) -> np.ndarray:
    """Return (x, y, σ, angle) in the image for each patch of a view."""
    level = scaled(size, view.scale)
    to_level, (height, width) = _turning(level, view.turn) if view.turn else (None, level)
    reach, first = (cells - 1) * bin_size, step // 2 if view.mirrored else 0
    x, y = (np.arange(first, side - reach, step) + reach / 2 for side in (width, height))
    x, y = (width - 1 - x if view.mirrored else x), y[:, None]
    if to_level is not None:
        x, y = (row[0] * x + row[1] * y + row[2] for row in to_level)
    frames = np.empty((*np.broadcast(x, y).shape, 4), np.float32)
    frames[..., 0] = (x + 0.5) * (size[1] / level[1]) - 0.5
    frames[..., 1] = (y + 0.5) * (size[0] / level[0]) - 0.5
    frames[..., 2:] = bin_size * (cells / CELLS) / 3 / view.scale, view.turn
    return frames.reshape(-1, 4)
