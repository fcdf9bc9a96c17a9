"""Raw patches: the pixels themselves, row by row, with the channels of a pixel side by side.

With whitened components and k-means, the words become the edges, spots and colours of the images at hand.

Coates, Ng and Lee, "An analysis of single-layer networks in unsupervised feature learning", AISTATS, 2011.
Varma and Zisserman, "A statistical approach to material classification using image patch exemplars", TPAMI,
    2009.
"""

from dataclasses import dataclass
from typing import Annotated, ClassVar

import numpy as np

from bovw.constraints import Within
from bovw.features.dense.grid import Axis, GridExtractor
from bovw.jit import kernel


@dataclass(frozen=True)
class Patches(GridExtractor):
    """Raw grey patches, whose words are learned from the pixels. They suit tiny images."""

    cell_bytes: ClassVar[int] = 0

    step: int = 4
    #: Pixels between the samples of a patch.
    bin_size: int = 1
    scales: tuple[float, ...] = (1.0, 0.5, 0.25)
    #: The samples along a patch's side.
    side: Annotated[int, Within(1, 32)] = 6
    #: A patch loses its mean and is divided by √(variance + flat²). With null it stays as it is.
    flat: Annotated[float | None, Within(1e-6, 1e6)] = 0.04

    @property
    def cells(self) -> int:
        return self.side

    @property
    def length(self) -> int:  # type: ignore[override]
        return self.side**2 * (3 if self.colour else 1)

    def fill(self, image: np.ndarray, down: Axis, across: Axis, descriptors: np.ndarray) -> None:
        pixels = np.atleast_3d(image)
        patches = descriptors.reshape(len(down.cells), len(across.cells), -1)
        _gather(pixels, self.side, self.bin_size, self.step, patches)
        if self.flat is not None:
            _normalize(descriptors, np.float32(self.flat))


@dataclass(frozen=True)
class ColorPatches(Patches):
    """Raw RGB patches, which hold the contrasts of colour as well as of brightness."""

    colour: ClassVar[bool] = True

    scales: tuple[float, ...] = (0.707, 0.354, 0.177)
    step: int = 3
    side: int = 4
    flat: float | None = 0.15


@dataclass(frozen=True)
class Color(ColorPatches):
    """The colours of neighbouring regions."""

    dither: ClassVar[float] = 1 / 255

    step: int = 2
    scales: tuple[float, ...] = (0.25, 0.125)
    only: str | None = "colour"
    side: int = 2
    flat: float | None = None


@kernel
def _gather(image: np.ndarray, side: int, spacing: int, step: int, patches: np.ndarray) -> None:
    pixels, (_, width, channels) = image.ravel(), image.shape
    offsets = np.empty(patches.shape[2], np.intp)
    for at in range(len(offsets)):
        y, x = divmod(at // channels, side)
        offsets[at] = (y * width + x) * spacing * channels + at % channels
    for i in range(patches.shape[0]):
        for j in range(patches.shape[1]):
            first = (i * width + j) * step * channels
            for at in range(len(offsets)):
                patches[i, j, at] = pixels[np.uintp(first + offsets[at])]


@kernel
def _normalize(patches: np.ndarray, flat: np.float32) -> None:
    """A patch of strong contrast gets unit length, as SIFT's descriptors have."""
    length = np.float32(patches.shape[1])
    for row in range(len(patches)):
        patch, total, squares = patches[row], np.float32(0), np.float32(0)
        for at in range(len(patch)):
            total += patch[at]
        for at in range(len(patch)):
            patch[at] -= total / length
            squares += patch[at] * patch[at]
        factor = np.float32(1) / np.sqrt(squares + length * flat * flat)
        for at in range(len(patch)):
            patch[at] *= factor
