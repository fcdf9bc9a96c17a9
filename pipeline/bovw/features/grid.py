"""Descriptors of 4×4 cells on a regular grid, over several views of an image.

The geometry is VLFeat's. A patch's cells are centred `bin_size` pixels apart, patches start every `step`
pixels from the top left pixel, and all sixteen centres lie inside the image. A pixel counts towards the
cells around it with triangular weights; beyond the border, the edge pixels repeat.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import cv2
import numpy as np

from bovw.errors import InputError, check_range
from bovw.features.extractor import Extractor, Features

CELLS = 4
MAX_SCALE = 8


class Axis(NamedTuple):
    """Along one side of an image: the cells that patches need, and how pixels add up to them."""

    #: (patches, 4): each patch's cells, as indices into `starts`.
    cells: np.ndarray
    #: Cell c is Σ weights[c, t] · pixel[starts[c] + t].
    starts: np.ndarray
    weights: np.ndarray


@lru_cache(maxsize=2048)
def axis(length: int, step: int, bin_size: int) -> Axis:
    firsts = np.arange(0, length - (CELLS - 1) * bin_size, step)
    centres, cells = np.unique(firsts[:, None] + bin_size * np.arange(CELLS), return_inverse=True)
    offsets = np.arange(1 - bin_size, bin_size)
    starts = np.clip(centres + offsets[0], 0, max(length - len(offsets), 0))
    taps = np.clip(centres[:, None] + offsets, 0, length - 1) - starts[:, None]
    weights = np.zeros((len(centres), len(offsets)), np.float32)
    np.add.at(weights, (np.arange(len(centres))[:, None], taps), (bin_size - np.abs(offsets)) / bin_size**2)
    return Axis(cells.reshape(-1, CELLS).astype(np.intp), starts.astype(np.intp), weights)


class _View(NamedTuple):
    """How one view's pixels relate to the image's."""

    scale: float
    mirrored: bool
    turn: float


@dataclass(frozen=True)
class GridExtractor(Extractor):
    #: Pixels between patches, in each resized view.
    step: int = 8
    #: Pixels between a patch's cells.
    bin_size: int = 4
    #: The factors by which the image is resized.
    scales: tuple[float, ...] = (1.0, 0.707, 0.5, 0.354, 0.25)
    #: Also describe the mirror image, on a grid shifted by half a step.
    mirror: bool = False
    #: Describe the image turned by each multiple of 360° / rotations.
    rotations: int = 1

    def __post_init__(self) -> None:
        check_range("step", self.step, 1, 4096)
        check_range("bin_size", self.bin_size, 1, 4096)
        check_range("rotations", self.rotations, 1, 72)
        check_range("The number of scales", len(self.scales), 1, 64)
        for scale in self.scales:
            check_range("Each of scales", scale, 1e-3, MAX_SCALE)

    @property
    def length(self) -> int:
        """The number of values in a descriptor."""
        raise NotImplementedError

    def fill(self, image: np.ndarray, down: Axis, across: Axis, descriptors: np.ndarray) -> None:
        """Write the descriptor of each patch of one view, row by row."""
        raise NotImplementedError

    def __call__(self, image: np.ndarray) -> Features:
        if image.ndim != 2 + self.colour:
            raise InputError(
                f"Expected {'an RGB' if self.colour else 'a grey'} image, not shape {image.shape}."
            )
        size = image.shape[0], image.shape[1]
        views = [
            (pixels, _frames(size, view, self.step, self.bin_size))
            for view, pixels in self._views(image)
            if min(pixels.shape[:2]) > (CELLS - 1) * self.bin_size
        ]
        frames = np.concatenate([np.empty((0, 4), np.float32), *(frames for _, frames in views)])
        descriptors, start = np.empty((len(frames), self.length), np.float32), 0
        for pixels, own in views:
            down, across = (axis(side, self.step, self.bin_size) for side in pixels.shape[:2])
            self.fill(np.ascontiguousarray(pixels), down, across, descriptors[start : start + len(own)])
            start += len(own)
        if self.rotations > 1:
            inside = ((frames[:, :2] >= 0) & (frames[:, :2] <= np.array(size[::-1]) - 1)).all(axis=1)
            descriptors, frames = descriptors[inside], frames[inside]
        return Features(descriptors, frames[:, :2], frames[:, 2], frames[:, 3])

    def _views(self, image: np.ndarray) -> Iterator[tuple[_View, np.ndarray]]:
        levels = {1.0: image}
        for scale in self.scales:
            level = _resized(levels, scale)
            for turn in (2 * math.pi * index / self.rotations for index in range(self.rotations)):
                turned = level
                if turn:
                    to_level, size = _turning(level.shape[:2], turn)
                    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
                    turned = cv2.warpAffine(
                        level, to_level, size[::-1], flags=flags, borderMode=cv2.BORDER_REFLECT
                    )
                yield _View(scale, False, turn), turned
                if self.mirror:
                    yield _View(scale, True, turn), cv2.flip(turned, 1)[self.step // 2 :, self.step // 2 :]


def _scaled(size: tuple[int, ...], scale: float) -> tuple[int, int]:
    return max(1, round(size[0] * scale)), max(1, round(size[1] * scale))


def _resized(levels: dict[float, np.ndarray], scale: float) -> np.ndarray:
    """Bilinear resizing skips pixels below half size, so such levels come from larger ones."""
    if scale not in levels:
        source = levels[1.0] if scale >= 0.5 else _resized(levels, 2 * scale)
        levels[scale] = cv2.resize(
            source, _scaled(levels[1.0].shape, scale)[::-1], interpolation=cv2.INTER_LINEAR
        )
    return levels[scale]


def _turning(size: tuple[int, ...], turn: float) -> tuple[np.ndarray, tuple[int, int]]:
    """Return the map from a turned view's (x, y) to the level's, and the least size that holds the view."""
    cos, sin = math.cos(turn), math.sin(turn)
    height, width = size
    turned = round(abs(cos) * height + abs(sin) * width), round(abs(cos) * width + abs(sin) * height)
    rotation = np.array([[cos, -sin], [sin, cos]])
    shift = (np.array([width, height]) - 1) / 2 - rotation @ (np.array(turned[::-1]) - 1) / 2
    return np.column_stack([rotation, shift]), turned


@lru_cache(maxsize=256)
def _frames(size: tuple[int, int], view: _View, step: int, bin_size: int) -> np.ndarray:
    """Return (x, y, σ, angle) in the image for each patch of a view."""
    level = _scaled(size, view.scale)
    to_level, (height, width) = _turning(level, view.turn) if view.turn else (None, level)
    reach, first = (CELLS - 1) * bin_size, step // 2 if view.mirrored else 0
    x, y = (np.arange(first, side - reach, step) + reach / 2 for side in (width, height))
    x, y = (width - 1 - x if view.mirrored else x), y[:, None]
    if to_level is not None:
        x, y = (row[0] * x + row[1] * y + row[2] for row in to_level)
    frames = np.empty((*np.broadcast(x, y).shape, 4), np.float32)
    frames[..., 0] = (x + 0.5) * (size[1] / level[1]) - 0.5
    frames[..., 1] = (y + 0.5) * (size[0] / level[0]) - 0.5
    frames[..., 2:] = bin_size / 3 / view.scale, view.turn
    return frames.reshape(-1, 4)
