"""Upright SIFT on a grid: of edges, of ridges, or of three colour channels side by side.

A descriptor is 4×4 cells of eight orientations, each cell weighted by the mean of SIFT's Gaussian window
over it (VLFeat's flat window). Value 32·row + 8·column + orientation, as in VLFeat.

Lowe, "Distinctive image features from scale-invariant keypoints", IJCV, 2004.
Lazebnik, Schmid and Ponce, "Beyond bags of features: spatial pyramid matching for recognizing natural scene
    categories", CVPR, 2006.
Vedaldi and Fulkerson, "VLFeat: an open and portable library of computer vision algorithms", ACM Multimedia,
    2010.
van de Sande, Gevers and Snoek, "Evaluating color descriptors for object and scene recognition", TPAMI, 2010.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Annotated, ClassVar

import cv2
import numpy as np
from numpy.typing import ArrayLike

from bovw import simd
from bovw.constraints import OneOf, Within
from bovw.features.dense.grid import CELLS, Axis, GridExtractor
from bovw.features.dense.oriented_cells import CHANNELS, pool_responses
from bovw.features.extractor import Features
from bovw.features.normalization import SIFT_LENGTH, normalize_sift
from bovw.imaging.arrays import as_fractions, as_image
from bovw.imaging.smoothing import gaussian
from bovw.jit import kernel
from bovw.specs import fill

#: Each row mixes R, G and B into one channel. Opponent channels are red–green, yellow–blue and intensity.
SPACES = {
    "opponent": np.array([[1, -1, 0], [1, 1, -2], [1, 1, 1]]) / np.sqrt([[2], [6], [3]]),
    "rgb": np.eye(3),
}


@dataclass(frozen=True)
class DenseSift(GridExtractor):
    """SIFT descriptors on a regular grid."""

    length: ClassVar[int] = SIFT_LENGTH
    #: Its cells pool ridges instead of edges.
    ridges: ClassVar[bool] = False

    #: The σ, in pixels, by which each view is blurred first.
    blur: Annotated[float, Within(0, 100)] = 0.0
    #: A patch whose mean gradient is below this is scaled down in proportion, so noise is not blown up.
    flat: Annotated[float, Within(0)] = 0.005
    #: RootSIFT: the square root of the L1-normalised descriptor.
    root: bool = True

    def planes(self, image: np.ndarray) -> list[np.ndarray]:
        """The grey images whose descriptors stand side by side."""
        return [image]

    def fill(self, image: np.ndarray, down: Axis, across: Axis, descriptors: np.ndarray) -> None:
        window, flat = _window(self.bin_size), float(self.flat)
        for index, plane in enumerate(self.planes(image)):
            plane = gaussian(plane, self.blur) if self.blur else plane
            first = index * SIFT_LENGTH
            _describe(plane, self.ridges, down, across, window, flat, self.root, descriptors, first)


@dataclass(frozen=True)
class RidgeSift(DenseSift):
    """Dense SIFT of second derivatives, which sees lines and spots.

    A gradient sees a thin line only as two edges.
    """

    ridges: ClassVar[bool] = True

    blur: float = 1.2
    flat: float = 0.007


@dataclass(frozen=True)
class ColorSift(DenseSift):
    """Dense SIFT on each colour channel."""

    colour: ClassVar[bool] = True
    length: ClassVar[int] = 3 * SIFT_LENGTH

    #: The colour channels: `opponent` or `rgb`.
    space: Annotated[str, OneOf(SPACES)] = "opponent"

    def planes(self, image: np.ndarray) -> list[np.ndarray]:
        # Green is taken off first, so that a grey pixel has exactly no colour.
        red, green, blue = cv2.split(image)
        red, blue = red - green, blue - green
        return [r * red + round(r + g + b, 6) * green + b * blue for r, g, b in SPACES[self.space].tolist()]


def dense_sift(
    image: ArrayLike,
    step: int = 4,
    bin_size: int = DenseSift.bin_size,
    *,
    scales: Sequence[float] = (1.0,),
    mirror: bool = DenseSift.mirror,
    rotations: int = DenseSift.rotations,
    blur: float = DenseSift.blur,
    flat: float = 0.0,
    root: bool = False,
) -> Features:
    """Compute upright SIFT descriptors on a regular grid.

    The geometry, the order of the values and the flat window are VLFeat's. The defaults give plain SIFT at
    one scale, while ``features=dense_sift`` in a run has defaults of its own, chosen for recognition.

    Parameters
    ----------
    image : array_like of shape (height, width)
        A grey image in [0, 1]. uint8 and uint16 are read as fractions of white.
    step : int
        Pixels between patches, in each resized view.
    bin_size : int
        Pixels between the 4×4 cells of a patch.
    scales : sequence of float
        The factors by which the image is resized. Each gives a view, and all views are described.
    mirror : bool
        Also describe the mirror image, on a grid shifted by half a step.
    rotations : int
        Describe the image turned by each multiple of 360° / rotations.
    blur : float
        The σ, in pixels, by which each view is blurred first.
    flat : float
        A patch whose mean gradient is below this is scaled down in proportion, so that noise is not blown up
        to unit length.
    root : bool
        Give RootSIFT, the square root of the L1-normalised descriptor, instead of Lowe's.

    Returns
    -------
    Features
        Descriptors of shape (n, 128), view by view and row by row, with their places in the original image.
        They have unit length unless the patch is flat. An image that is too small for one patch gives n = 0.

    References
    ----------
    Lowe, "Distinctive image features from scale-invariant keypoints", IJCV, 2004.

    Lazebnik, Schmid and Ponce, "Beyond bags of features: spatial pyramid matching for recognizing natural
    scene categories", CVPR, 2006.

    Arandjelović and Zisserman, "Three things everyone should know to improve object retrieval", CVPR, 2012.

    Examples
    --------
    >>> import numpy as np
    >>> import bovw
    >>> image = bovw.imaging.gaussian(np.random.default_rng(0).normal(0.5, 1, (96, 128)), 2)
    >>> bovw.dense_sift(image, step=8).descriptors.shape
    (165, 128)
    >>> len(bovw.dense_sift(image, step=8, scales=[1, 0.5], root=True))
    200
    """
    grid = {"step": step, "bin_size": bin_size, "scales": scales, "mirror": mirror, "rotations": rotations}
    extractor = fill(DenseSift, {**grid, "blur": blur, "flat": flat, "root": root}, "")
    return extractor(as_image(as_fractions(image)))


@cache
def _window(bin_size: int) -> np.ndarray:
    """Each cell's weight, summing to 1: the mean over its pixels of a Gaussian of σ = 2 cells."""
    pixels = np.arange(1 - bin_size, bin_size) / bin_size + (np.arange(CELLS) - (CELLS - 1) / 2)[:, None]
    side = np.exp(-(pixels**2) / 8).mean(axis=1)
    return (np.outer(side, side) / side.sum() ** 2).astype(np.float32)


@kernel
def _describe(
    image: np.ndarray,
    ridges: bool,
    down: Axis,
    across: Axis,
    window: np.ndarray,
    flat: float,
    root: bool,
    descriptors: np.ndarray,
    start: int,
) -> None:
    """Pool the cells, then gather each patch's. One call, as each return to Python may wait for the GIL."""
    cells, rows, columns = pool_responses(image, ridges, down, across), down.cells, across.cells
    for y in range(len(rows)):
        for x in range(len(columns)):
            contrast = simd.splat(0)
            for i in range(CELLS):
                for j in range(CELLS):
                    cell = rows[y, i] * cells.shape[1] + columns[x, j]
                    values = simd.load(cells, cell * CHANNELS) * simd.spread(window, i * CELLS + j)
                    simd.store(descriptors, start + (i * CELLS + j) * CHANNELS, values)
                    contrast += values
            length = min(simd.total(contrast) / flat, 1.0) if flat else 1.0
            normalize_sift(descriptors, start, root, length)
            start += descriptors.shape[1]
