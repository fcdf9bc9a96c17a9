"""What every feature extractor takes and gives."""

from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np


@dataclass(frozen=True)
class Features:
    """An image's local descriptors, as float32 arrays with one row each.

    `xy` is (x, y) in the image's pixels, with pixel centres on integers. `scale` is the σ of the keypoint in
    pixels: a SIFT cell is 3σ wide. `angle` is in radians, from the x axis towards the y axis (down).
    """

    descriptors: np.ndarray
    xy: np.ndarray
    scale: np.ndarray
    angle: np.ndarray

    def __len__(self) -> int:
        return len(self.descriptors)


class Footprint(NamedTuple):
    """About the most that describing one image takes, whatever it shows."""

    rows: int
    #: The bytes in use at the peak, with the descriptors but without the image.
    peak: int


class Extractor:
    """The base of the frozen dataclasses that `features=` names. Their fields are their config keys."""

    #: It takes (height, width, 3) RGB images, not grey ones. Either is float32 in [0, 1].
    colour: ClassVar[bool] = False
    #: It gives one row of counts (none negative) for the whole image, which needs no vocabulary.
    whole_image: ClassVar[bool] = False
    #: Its descriptors are few and slow to compute, so they are worth caching.
    costly: ClassVar[bool] = False

    def __call__(self, image: np.ndarray) -> Features:
        """Describe an image. With nothing to describe, `descriptors` has no rows but its usual width."""
        raise NotImplementedError

    def footprint(self, height: int, width: int) -> Footprint:
        """Say what an image of this size takes. By default, a few copies of it and sparse descriptors."""
        pixels = height * width
        return Footprint(1 if self.whole_image else pixels // 64, 48 * pixels)
