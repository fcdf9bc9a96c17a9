"""SIFT descriptors at Harris corners.

Harris and Stephens, "A combined corner and edge detector", Alvey Vision Conference, 1988.
Lowe, "Distinctive image features from scale-invariant keypoints", IJCV, 2004.
"""

from dataclasses import dataclass
from typing import Annotated, ClassVar

import numpy as np

from bovw.constraints import Within
from bovw.features.extractor import Extractor, Features, Footprint
from bovw.features.keypoints.sift import OCTAVE_BYTES, sift_at
from bovw.features.normalization import SIFT_LENGTH
from bovw.imaging.corners import K, check_corner_settings, multiscale_harris
from bovw.imaging.smoothing import SIGMA


@dataclass(frozen=True)
class HarrisSift(Extractor):
    """SIFT descriptors at Harris corners.

    The corners of each level of the Gaussian pyramid, described at that level's scale.
    """

    #: The pyramid levels that are searched for corners.
    levels: Annotated[int, Within(1)] = 4
    #: The σ of Harris's window.
    sigma: float = SIGMA
    #: In det M − k · (trace M)².
    k: float = K
    #: Far below `harris`'s own: a histogram of words needs many points more than it needs strong ones.
    threshold: float = 1e-5
    #: A corner is the strongest point within this many pixels.
    radius: int = 2
    #: The most corners per image.
    max_corners: Annotated[int, Within(1)] = 2000
    #: A descriptor's σ, as a multiple of the window's.
    magnify: Annotated[float, Within(0.5, 10)] = 1.6
    #: Describe each corner at angle 0.
    upright: bool = True
    #: RootSIFT: the square root of the L1-normalised descriptor.
    root: bool = True

    costly: ClassVar[bool] = True

    def __post_init__(self) -> None:
        super().__post_init__()
        check_corner_settings(self.sigma, self.k, self.threshold, self.radius)

    def __call__(self, image: np.ndarray) -> Features:
        corners = multiscale_harris(image, self.levels, self.sigma, self.k, self.threshold, self.radius)
        xy, scale = corners[: self.max_corners, :2], corners[: self.max_corners, 2] * self.magnify
        return sift_at(image, xy, scale, 0 if self.upright else None, upsample=False, root=self.root)

    def footprint(self, height: int, width: int) -> Footprint:
        pixels = height * width
        rows = min(self.max_corners, pixels // (2 * self.radius + 1) ** 2 * 2)
        return Footprint(rows, pixels * (OCTAVE_BYTES + 4) + rows * 2 * 4 * SIFT_LENGTH)
