"""Lowe's SIFT: scale space, keypoints, their directions, their descriptors.

Lowe, "Distinctive image features from scale-invariant keypoints", IJCV, 2004.
Arandjelović and Zisserman, "Three things everyone should know to improve object retrieval", CVPR, 2012.
"""

from dataclasses import dataclass
from itertools import islice
from typing import Annotated, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from bovw.constraints import Within
from bovw.errors import InputError, check_range
from bovw.features.extractor import Extractor, Features, Footprint
from bovw.features.keypoints.extrema import find_keypoints
from bovw.features.keypoints.orientations import directions
from bovw.features.keypoints.scale_space import BASE_SIGMA, INTERVALS, octaves, spacings
from bovw.features.keypoints.sift_descriptor import describe
from bovw.features.normalization import SIFT_LENGTH
from bovw.imaging.arrays import as_fractions, as_image, as_numbers
from bovw.specs import fill

_SMALLEST_SCALE = 0.1
#: For each pixel of the first octave: its layers, and one more as room to work in.
OCTAVE_BYTES = 4 * (INTERVALS + 4)
# In the first octave. Blurred noise is this dense, and photographs have a third as many.
_PIXELS_PER_KEYPOINT = 72


@dataclass(frozen=True)
class Sift(Extractor):
    """SIFT keypoints with their descriptors."""

    #: The least |D| of a keypoint. Lowe's paper has 0.03; this is OpenCV's default.
    contrast: Annotated[float, Within(0, 1, above=True)] = 0.04 / INTERVALS
    #: The greatest ratio between a keypoint's two curvatures.
    edge_ratio: Annotated[float, Within(1, above=True)] = 10.0
    #: Start from the image at twice its size, which finds about four times the keypoints.
    upsample: bool = True
    #: Describe each keypoint once, at angle 0.
    upright: bool = False
    #: RootSIFT: the square root of the L1-normalised descriptor.
    root: bool = True

    costly: ClassVar[bool] = True

    def __call__(self, image: ArrayLike) -> Features:
        parts = []
        for octave, spacing in octaves(as_image(as_fractions(image)), self.upsample):
            points = find_keypoints(octave, self.contrast, self.edge_ratio)
            if self.upright:
                angles = np.zeros(len(points), np.float32)
            else:
                owners, angles = directions(octave, points, all_peaks=True)
                points = points[owners]
            parts.append((describe(octave, points, angles, self.root), points * spacing, angles))
        descriptors, points, angles = map(np.concatenate, zip(*parts, strict=True))
        return Features(descriptors, points[:, :2].copy(), points[:, 2].copy(), angles)

    def footprint(self, height: int, width: int) -> Footprint:
        return keypoint_footprint(height * width * (4 if self.upsample else 1), OCTAVE_BYTES)


def keypoint_footprint(pixels: int, bytes_per_pixel: int) -> Footprint:
    """For a first octave of this many pixels. The descriptors stand twice while they are joined."""
    rows = pixels // _PIXELS_PER_KEYPOINT
    return Footprint(rows, pixels * bytes_per_pixel + rows * 2 * 4 * SIFT_LENGTH)


def sift(
    image: ArrayLike,
    *,
    contrast: float = Sift.contrast,
    edge_ratio: float = Sift.edge_ratio,
    upsample: bool = Sift.upsample,
    upright: bool = Sift.upright,
    root: bool = Sift.root,
) -> Features:
    """Find SIFT keypoints, the extrema of the difference of Gaussians D, and describe them.

    Parameters
    ----------
    image : array_like of shape (height, width)
        A grey image in [0, 1]. uint8 and uint16 are read as fractions of white.
    contrast : float
        The least abs(D) at a keypoint. The default is OpenCV's 0.04 / 3; Lowe's paper has 0.03.
    edge_ratio : float
        The greatest ratio between a keypoint's two curvatures. Lower values drop more points on edges.
    upsample : bool
        Start the scale space at twice the image's size, which finds about four times the keypoints.
    upright : bool
        Describe each keypoint once, at angle 0, instead of once for each of its dominant directions.
    root : bool
        Give RootSIFT, the square root of the L1-normalised descriptor, instead of Lowe's.

    Returns
    -------
    Features
        Descriptors of shape (n, 128) and of unit length, with each keypoint's place, scale and angle. A flat
        or tiny image gives n = 0.

    References
    ----------
    Lowe, "Distinctive image features from scale-invariant keypoints", IJCV, 2004.

    Arandjelović and Zisserman, "Three things everyone should know to improve object retrieval", CVPR, 2012.

    Examples
    --------
    >>> import numpy as np
    >>> import bovw
    >>> y, x = np.mgrid[:64, :64]
    >>> blob = np.exp(-((x - 40) ** 2 + (y - 24) ** 2) / (2 * 4**2))
    >>> found = bovw.sift(blob, upright=True)
    >>> found.xy.round().tolist(), found.descriptors.shape
    ([[40.0, 24.0]], (1, 128))
    """
    detection = {"contrast": contrast, "edge_ratio": edge_ratio, "upsample": upsample}
    extractor = fill(Sift, {**detection, "upright": upright, "root": root}, "")
    return extractor(image)


def sift_at(
    image: ArrayLike,
    xy: ArrayLike,
    scale: ArrayLike,
    angle: ArrayLike | None = None,
    *,
    upsample: bool = Sift.upsample,
    root: bool = Sift.root,
) -> Features:
    """Compute SIFT descriptors at another detector's points.

    Parameters
    ----------
    image : array_like of shape (height, width)
        A grey image in [0, 1]. uint8 and uint16 are read as fractions of white.
    xy : array_like of shape (n, 2)
        The points as (x, y), not (row, column). They must lie inside the image.
    scale : float or array_like of shape (n,)
        Each point's σ in pixels. A descriptor is 12σ wide.
    angle : float, array_like of shape (n,) or None
        Each point's direction in radians. With None, a point takes its strongest direction.
    upsample : bool
        Start the scale space at twice the image's size, which suits small scales.
    root : bool
        Give RootSIFT, the square root of the L1-normalised descriptor, instead of Lowe's.

    Returns
    -------
    Features
        One row for each point, in their order. A descriptor does not depend on the other points, and is zero
        where the image is flat.

    References
    ----------
    Lowe, "Distinctive image features from scale-invariant keypoints", IJCV, 2004.

    Arandjelović and Zisserman, "Three things everyone should know to improve object retrieval", CVPR, 2012.

    Examples
    --------
    >>> import numpy as np
    >>> import bovw
    >>> square = np.zeros((32, 32))
    >>> square[8:24, 8:24] = 1
    >>> bovw.sift_at(square, bovw.imaging.harris(square), scale=2).descriptors.shape
    (4, 128)
    """
    pixels = as_image(as_fractions(image))
    points = _checked_points(pixels.shape, xy, scale)
    angles = _per_point("angle", 0 if angle is None else angle, len(points)) % np.float32(2 * np.pi)
    descriptors = np.empty((len(points), SIFT_LENGTH), np.float32)
    # An octave takes the scales that it would detect, from layer ½ to layer INTERVALS + ½.
    starts = np.array(spacings(pixels.shape, upsample)[1:]) * BASE_SIGMA * 2 ** (0.5 / INTERVALS)
    homes = np.searchsorted(starts, points[:, 2])
    needed = islice(octaves(pixels, upsample), homes.max(initial=-1) + 1)
    for index, (octave, spacing) in enumerate(needed):
        chosen = homes == index
        local = points[chosen] / spacing
        if angle is None:
            angles[chosen] = directions(octave, local, all_peaks=False)[1]
        descriptors[chosen] = describe(octave, local, angles[chosen], bool(root))
    return Features(descriptors, points[:, :2].copy(), points[:, 2].copy(), angles)


def _checked_points(shape: tuple[int, ...], xy: ArrayLike, scale: ArrayLike) -> np.ndarray:
    places = as_numbers(xy, "xy")
    if places.size and (places.ndim != 2 or places.shape[1] != 2):
        raise InputError(f"xy must have one row (x, y) for each point, not the shape {places.shape}.")
    places = places.reshape(-1, 2)
    height, width = shape
    outside = ~((places >= -0.5) & (places <= (width - 0.5, height - 0.5))).all(axis=1)
    if outside.any():
        x, y = places[outside][0]
        raise InputError(
            f"The point ({x:g}, {y:g}) is outside the {width}×{height} image. Give (x, y), not (row, column)."
        )
    scales = _per_point("scale", scale, len(places))
    if len(scales):
        for extreme in (scales.min(), scales.max()):
            check_range("scale", extreme, _SMALLEST_SCALE, 1e6)
    return np.ascontiguousarray(np.column_stack([places, scales]), np.float32)


def _per_point(name: str, values: ArrayLike, count: int) -> np.ndarray:
    numbers = as_numbers(values, name).astype(np.float32)
    if numbers.shape not in ((), (count,)) or not np.isfinite(numbers).all():
        raise InputError(f"{name} must be one finite number, or one for each of the {count} points.")
    return np.full(count, numbers)
